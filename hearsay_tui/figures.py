"""The tables that `hearsay train` and `hearsay eval` print."""

from collections.abc import Mapping
from typing import Any

from hearsay_engine.wording import counted, listed, plain

Figures = Mapping[str, Any]

_COLUMNS = {
    "files": ("files", ",d"),
    "eer": ("EER", ".1%"),
    "min_dcf": ("minDCF", ".3f"),
    "cllr": ("Cllr", ".3f"),
    "false_alarms": ("false alarms", ".1%"),
    "recall": ("recall", ".1%"),
    "fakes_called_real": ("fakes `real`", ".1%"),
    "real_uncertain": ("real `uncertain`", ".1%"),
    "cost": ("cost at flag", ".3f"),
    "gated": ("gated", ".1%"),
    "mean_shift": ("mean shift", "+.3f"),
    "mean_size": ("mean size", ".3f"),
    "largest": ("largest", ".3f"),
    "verdicts_changed": ("new verdict", "d"),
}
_BREAKDOWNS = {
    "voters": "Each voter alone",
    "routes": "By route",
    "channels": "By channel",
    "lengths": "By length",
    "corpora": "By real corpus",
    "generators": "By generator",
    "shortcuts": "Change in score with",
}


def print_evaluation(results: Figures, flag: float) -> None:
    overall = results["overall"]
    print(f"Model {results['model']}, {counted(overall['files'], 'speech file')}, flag at {flag:g}.")
    for note in results["notes"]:
        print(plain(note))
    for key, (title, layout) in _COLUMNS.items():
        if key in overall and key not in ("files", "gated"):
            bounds = " to ".join(format(bound, layout) for bound in results["intervals"].get(key, ()))
            print(f"  {title:<17}{overall[key]:>7{layout}}{bounds and f'   95% interval {bounds}'}")
    if "ece" in overall:
        print(f"  Expected calibration error {overall['ece']:.3f}")
    if same := results["same_page"]:
        print(f"  On pages that have both classes: EER {same['eer']:.1%}, {same['files']:,} files")
    if edits := results["edits"]:
        print(
            f"  Of {counted(edits['files'], 'edited file')}: {edits['recall']:.1%} flagged, "
            f"{edits['placed']:.1%} flagged and placed"
        )
    print(
        f"  Gated: {listed(f'{share:.1%} of {label}' for label, share in sorted(results['gated'].items()))}"
    )
    if failed := results["failed"]:
        print(f"  Failed, and counted as not flagged: {listed(map(plain, failed), most=5)}")
    tables = [(title, results[key]) for key, title in _BREAKDOWNS.items()]
    tables += [(f"By {name}", rows) for name, rows in results["by"].items()]
    tables += [(f"Routes, by {name}", rows) for name, rows in results["routes_by"].items()]
    for title, rows in tables:
        if rows and (title != _BREAKDOWNS["channels"] or len(rows) > 1):
            _table(plain(title), rows)
    for key, errors in results["worst"].items():
        if errors:
            print(f"\nWorst {key.replace('_', ' ')}")
        for error in errors:
            print(plain("  {score:.3f} {verdict:<9} {path} ({source}, {condition})".format_map(error)))


def print_training(results: Figures) -> None:
    rows = {f"{name}, {part}": own for name, parts in results.items() for part, own in parts.items()}
    _table("Out of fold", rows)
    print()


def print_adaptation(results: Figures, marks: int) -> None:
    _table(f"Held out, of {marks} marks", results)
    better = results["after"]["cost"] < results["before"]["cost"]
    print(f"\nAt the flag, adapting {'helps' if better else 'does not help'} on these marks.")


def _table(title: str, rows: Mapping[str, Figures]) -> None:
    keys = [key for key in _COLUMNS if any(key in row for row in rows.values())]
    lines = [[title, *(_COLUMNS[key][0] for key in keys)]]
    lines += [
        [f"  {plain(name)}", *(format(row[key], _COLUMNS[key][1]) if key in row else "" for key in keys)]
        for name, row in rows.items()
    ]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    print()
    for name, *cells in lines:
        print(name.ljust(first), *map(str.rjust, cells, widths, strict=True), sep="  ")
