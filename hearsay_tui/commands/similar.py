"""`hearsay similar` and `compare`: how alike voices are."""

import json
import math
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import AudioError, ConfigError, ServiceError
from hearsay_engine.report import Report, Speaker
from hearsay_engine.wording import listed, plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Format
from hearsay_tui.commands.progress import say_waiting
from hearsay_tui.commands.score import scored

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config

File = Annotated[str, typer.Argument(help="Any recording, or a name or the start of a SHA-256 in the store.")]
Number = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Only this speaker, as reports number them.")
]

_STRENGTHS = ((3, "strongly"), (2, "moderately strongly"), (1, "moderately"), (0.3, "weakly"))


def similar(
    context: typer.Context,
    file: File,
    speaker: Number = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Stop after N recordings.")] = 20,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """List the stored recordings with a voice like one of this one's."""
    from hearsay_engine.service import voice_search
    from hearsay_engine.store.records import iso
    from hearsay_engine.store.store import Store
    from hearsay_tui import look

    as_json, settings = wants_json(output), options.settings(context)
    with Store(settings.state_dir) as store:
        voice_search.check_keeping(store, settings)
        entry = None if _on_disk(file) else store.find(file)
        own = entry.recording_id if entry else store.voices.recording_with(_sha256(settings, file))
        if not (voiceprints := voice_search.stored_voiceprints(store, settings, own)):
            (report,) = reports_on(settings, [store.audio(entry) if entry else file])
            voiceprints = _voiceprints(report, file)
        found = voice_search.like(store, settings, _chosen(voiceprints, speaker, file), own, limit)
        say_waiting(store, ", so some recordings may not have been searched")
    if found and not as_json:
        print(f"{'LIKENESS':>8}  {'SPEAKERS':<9} {'VERDICT':<11} {'ARRIVED':<16}  FILE")
    for like in found:
        other = like.entry
        if as_json:
            fields = {
                "path": other.path,
                "likeness": like.likeness,
                "speaker": like.speaker,
                "like": like.like,
            }
            about = {"verdict": other.verdict, "score": other.score, "present": bool(other.present)}
            print(json.dumps(fields | about | {"arrived": iso(other.arrived)}))
        else:
            pair, arrived = f"{like.like} ~ {like.speaker}", look.timestamp(other.arrived, "%Y-%m-%d %H:%M")
            verdict = look.badge(other.verdict or "unscored")
            print(f"{like.likeness:>+8.1f}  {pair:<9} {verdict:<11} {arrived}  {other.name}")
    print(voice_search.CAUTION if found else "No stored recording has a voice like it.", file=sys.stderr)


def compare(
    context: typer.Context,
    a: File,
    b: File,
    speaker_a: Number = None,
    speaker_b: Number = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Say how alike the voices in two recordings are, and whether either seems synthetic."""
    from hearsay_engine.service.voice_search import CAUTION
    from hearsay_engine.speakers.voiceprints import Scale, bounded
    from hearsay_tui import look

    as_json, settings = wants_json(output), options.settings(context)
    reports, scale = reports_on(settings, [located(settings, a), located(settings, b)]), Scale.of(settings)
    prints = [
        _chosen(_voiceprints(report, file), number, file)
        for report, file, number in zip(reports, (a, b), (speaker_a, speaker_b), strict=True)
    ]
    table = scale.likeness(*(list(own.values()) for own in prints))
    # The best of many pairs looks alike by chance.
    likeness = bounded(table.max().item() - math.log10(table.size))
    closest = divmod(int(table.argmax()), table.shape[1])
    sides = [r.speakers[list(own)[at] - 1] for r, own, at in zip(reports, prints, closest, strict=True)]
    sentences = [_strength(likeness), _synthesis(sides), CAUTION]
    if not scale.calibrated:
        sentences.insert(1, "With this embedder the figure is not calibrated.")
    if table.size > 1:
        chosen = f"These are the closest of {table.size} pairs of voices; --speaker-a and --speaker-b choose."
        sentences.insert(1, chosen)
    if as_json:
        described = {
            key: {"path": file, "speakers": len(own)}
            | {name: getattr(side, name) for name in ("speaker", "speech_s", "verdict", "score")}
            for key, file, own, side in zip("ab", (a, b), prints, sides, strict=True)
        }
        print(
            json.dumps(
                {
                    "likeness": likeness,
                    "calibrated": scale.calibrated,
                    **described,
                    "summary": " ".join(sentences),
                }
            )
        )
        return
    for key, file, report, side in zip("AB", (a, b), reports, sides, strict=True):
        who = f"{side.name}, " if len(report.speakers) > 1 else ""
        shown = f"{look.badge(side.verdict)} {look.shown_score(side.verdict, side.score)}"
        print(f"{key}  {shown:<17} {plain(file)}: {plain(who)}{side.speech_s:.1f} s of speech")
    print("", *sentences, sep="\n")


def wants_json(output: Format) -> bool:
    if output not in (Format.TABLE, Format.JSON):
        raise typer.BadParameter("This comes as table or json.", param_hint="--format")
    return output is Format.JSON


def located(settings: Config, file: str) -> str:
    """`file` if it is on the disk, and otherwise the audio of the stored recording of that name."""
    from hearsay_engine.store.store import Store

    if _on_disk(file):
        return file
    try:
        with Store(settings.state_dir) as store:
            return store.audio(store.find(file))
    except ServiceError as error:
        raise ConfigError(f"There is no file at {file}. {error}") from error


def reports_on(settings: Config, paths: list[str]) -> list[Report]:
    """Each path is one recording. Nothing is stored."""
    from hearsay_engine.workers.batch import expand
    from hearsay_engine.workers.jobs import Setup

    members = []
    for path in paths:
        if len(found := expand([path], settings)) != 1:
            raise ConfigError(f"{path} holds {len(found):,} recordings. Name one.")
        members += found
    return list(scored(Setup.load(settings), members))


def _on_disk(file: str) -> bool:
    from hearsay_engine.archives import file_on_disk

    return os.path.exists(file) or os.path.exists(file_on_disk(file))


def _sha256(settings: Config, path: str) -> str | None:
    """None if it cannot be read, of which scoring will give the cause."""
    from hearsay_engine.archives import open_recording
    from hearsay_engine.files import digest_of

    with suppress(AudioError, OSError), open_recording(path, settings.unpacking) as file:
        return None if settings.limits.size_problem(file.seek(0, os.SEEK_END)) else digest_of(file)
    return None


def _voiceprints(report: Report, file: str) -> dict[int, bytes]:
    if not report.voiceprints:
        stopped = (r.evidence for r in report.detectors if r.name == "speaker_drift" and r.status != "ok")
        why = next(stopped, "It has under a second of speech.") if report.segments else report.summary
        raise ConfigError(f"{file} has no voice to compare. {why}")
    return report.voiceprints


def _chosen(voiceprints: dict[int, bytes], number: int | None, file: str) -> dict[int, bytes]:
    if number and number not in voiceprints:
        raise ConfigError(f"{file} has no speaker {number} to compare, only {listed(map(str, voiceprints))}.")
    return {number: voiceprints[number]} if number else voiceprints


def _strength(likeness: float) -> str:
    start = f"Likeness {likeness:+.1f}, the base-10 logarithm of a likelihood ratio."
    if not (degree := next((word for least, word in _STRENGTHS if abs(likeness) >= least), None)):
        return f"{start} It says nothing either way."
    likely, other = ("one voice", "two") if likeness > 0 else ("two voices", "one")
    odds = float(f"{10 ** abs(likeness):.1g}")
    return f"{start} It {degree} favours {likely} over {other}, by about {odds:,.0f} to 1."


def _synthesis(sides: list[Speaker]) -> str:
    words = {
        "synthetic": "is probably synthetic",
        "uncertain": "shows signs of synthesis",
        "unscored": "was not judged",
    }
    if doubts := [
        f"{key} {words[s.verdict]}" for key, s in zip("AB", sides, strict=True) if s.verdict in words
    ]:
        return f"{listed(doubts)}, so a likeness would not show who was speaking."
    return "Neither shows a sign of synthesis, which is not proof of a real voice."
