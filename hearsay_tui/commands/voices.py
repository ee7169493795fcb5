"""`hearsay voices`: the organisation's own prompts, the watchlist, and whether voiceprints are kept."""

import json
import math
import shlex
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import AudioError, ConfigError
from hearsay_engine.grouping import grouped
from hearsay_engine.wording import clock, counted, from_system, plain
from hearsay_tui.commands import options
from hearsay_tui.commands.forget import confirm
from hearsay_tui.commands.options import Format
from hearsay_tui.commands.progress import say_waiting, status_line
from hearsay_tui.commands.similar import Number, located, reports_on, wants_json

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config
    from hearsay_engine.store.store import Store

app = typer.Typer(help="Name your own prompts, and voices to watch for.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
NoWait = Annotated[
    bool, typer.Option("--no-wait", help="With no daemon, leave what must be scored again queued.")
]


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


@app.command()
def add(
    context: typer.Context,
    name: Name,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or stored names.")],
    own: Annotated[bool, typer.Option("--own", help="Your own prompt, to leave out of verdicts.")] = False,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Such as 12.5 or 1:03.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
    channel: Annotated[int | None, typer.Option(min=0, metavar="N", help="Counted from 0.")] = None,
    speaker: Number = None,
    no_wait: NoWait = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Put a voice on the watchlist, or with --own teach a prompt or hold message of yours."""
    from hearsay_engine.service import naming
    from hearsay_engine.speakers.named import samples_in, save_sample
    from hearsay_engine.store.records import user_name
    from hearsay_engine.workers.batch import expand

    as_json, settings, name = wants_json(output), options.settings(context), from_system(name)
    part = naming.Part(_seconds(start, 0), _seconds(end, math.inf), channel)
    if part.start_s >= part.end_s:
        raise ConfigError("--to must be later than --from.")
    if own and speaker:
        raise ConfigError(
            "An own prompt is a recording, not a speaker. Choose it with --from, --to and --channel."
        )
    known, _ = samples_in(settings.state_dir)
    naming.check_name(name, own, known)
    paths = [member.path for member in expand([located(settings, file) for file in files], settings)]
    if not paths:
        raise ConfigError(f"There is no recording in {', '.join(files)}.")
    reports, lessons = [] if own else reports_on(settings, paths), list[naming.Lesson]()
    for at, path in enumerate(paths):
        try:
            if own:
                used_s = sum(each.seconds for each in known if each.own) + sum(
                    each.seconds for each in lessons
                )
                lessons.append(naming.prompt_in(settings, path, part, naming.MOST_PROMPTS_S - used_s))
            else:
                lessons.append(naming.speaker_in(reports[at], part, speaker))
        except (AudioError, OSError) as error:
            cause = f"It cannot be read: {error.strerror}." if isinstance(error, OSError) else error
            raise ConfigError(f"Nothing was added. {path}: {cause}") from error
    for lesson in lessons:
        save_sample(settings.state_dir, name, lesson.content, lesson.sha256, lesson.seconds, user_name())
    seconds, queued = sum(lesson.seconds for lesson in lessons), 0
    if not as_json:
        where = "as an own prompt" if own else "to the watchlist"
        print(f"Added {name} {where}: {seconds:.1f} s from {counted(len(lessons), 'file')}.", flush=True)
    if store := _store_if_any(settings):
        with store:
            store.voices.names_changed()
            queued = _score_again(settings, store, store.voices.suspects() if own else [], no_wait)
            if not own:
                print("It marks recordings from now on. `hearsay similar` finds older ones.", file=sys.stderr)
            elif not queued:
                say_waiting(store)
    if as_json:
        print(json.dumps({"name": name, "own": own, "seconds": round(seconds, 1), "queued": queued}))


@app.command("list")
def list_voices(
    context: typer.Context,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """List the own prompts and the watchlist."""
    from hearsay_engine.speakers.named import samples_in
    from hearsay_engine.speakers.voiceprints import Scale
    from hearsay_engine.store.records import iso
    from hearsay_tui import look

    as_json, settings = wants_json(output), options.settings(context)
    (samples, unreadable), scale = samples_in(settings.state_dir), Scale.of(settings)
    if not as_json:
        print(
            f"{'KIND':<8} {'SAMPLES':>7} {'LENGTH':>7}  {'ADDED':<10}  NAME"
            if samples
            else "No voice is named."
        )
    for name, own in sorted(grouped(samples, lambda sample: sample.name).items()):
        seconds, last = round(sum(sample.seconds for sample in own), 1), own[-1]
        usable = last.own or any(scale.fits(sample.values.tobytes()) for sample in own)
        if as_json:
            fields = {
                "name": name,
                "own": last.own,
                "samples": len(own),
                "seconds": seconds,
                "usable": usable,
            }
            print(json.dumps(fields | {"added": iso(last.added), "author": last.author}))
        else:
            kind, day = "own" if last.own else "watched", look.timestamp(last.added, "%Y-%m-%d")
            note = "" if usable else "  (made by another embedder: add it again)"
            print(f"{kind:<8} {len(own):>7} {clock(seconds):>7}  {day}  {plain(name)}{note}")
    for file in unreadable:
        print(f"hearsay: {plain(file)} cannot be read. Mend its permissions, or delete it.", file=sys.stderr)


@app.command()
def remove(
    context: typer.Context,
    name: Name,
    yes: Yes = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Erase an own prompt, or a voice on the watchlist."""
    from hearsay_engine.speakers.named import samples_in

    as_json, settings, name = wants_json(output), options.settings(context), from_system(name)
    if not (samples := [sample for sample in samples_in(settings.state_dir)[0] if sample.name == name]):
        raise ConfigError(f"No voice is named {name}. `hearsay voices list` shows those that are.")
    if not yes:
        confirm(f"Erase {name}, learned from {counted(len(samples), 'sample')}?")
    for sample in samples:
        sample.file.unlink(missing_ok=True)
    if store := _store_if_any(settings):
        with store:
            store.voices.unmark(name)
            store.voices.names_changed()
    done = f"Removed {name}. Earlier reports stand until `hearsay rescore`."
    print(json.dumps({"name": name, "samples": len(samples)}) if as_json else done)


@app.command()
def suggest(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=3, max=500, metavar="N", help="Search the newest N calls.")] = 60,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Find suspect stretches that recur in many calls, and so may be prompts of yours."""
    from hearsay_engine.service.naming import LEAST_CALLS, suggestions
    from hearsay_engine.store.store import Store
    from hearsay_tui.commands.progress import track

    as_json, settings = wants_json(output), options.settings(context)
    with Store(settings.state_dir) as store:
        entries = store.entries(store.voices.suspects()[:limit])
        found = suggestions(
            store, settings, track(entries, "Listening", len(entries)) if sys.stderr.isatty() else entries
        )
        for each in found:
            path, part = store.audio(each.entry), each.part
            if as_json:
                print(json.dumps({"path": path, **vars(part), "calls": each.calls}))
                continue
            times = f"--from {part.start_s:g} --to {part.end_s:g} --channel {part.channel}"
            place = f"{clock(part.start_s)} to {clock(part.end_s)} of {each.entry.name}"
            print(f"In {each.calls} of {len(entries)} calls: {place}")
            print(f"  hearsay voices add NAME {plain(shlex.quote(path))} --own {times}")
        say_waiting(store, ", whose recordings were not searched")
    nothing = f"No stretch recurs in {LEAST_CALLS} of the {counted(len(entries), 'suspect call')} searched."
    print("Listen first: a fraudster's replayed message recurs too." if found else nothing, file=sys.stderr)


@app.command()
def keep(
    context: typer.Context,
    switch: Annotated[Switch | None, typer.Argument(metavar="[on|off]")] = None,
    yes: Yes = False,
    no_wait: NoWait = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Say whether voiceprints, which are biometric data, are kept for `similar`; or turn that on or off."""
    from hearsay_engine.service import voice_search
    from hearsay_engine.service.presence import belongs_to_service
    from hearsay_engine.store.store import Store

    as_json, settings = wants_json(output), options.settings(context)
    create = switch is Switch.ON and not belongs_to_service(settings.state_dir)
    with Store(settings.state_dir, create=create, patience_s=60) as store:
        if switch is Switch.ON:
            _score_again(settings, store, voice_search.allow(store, settings), no_wait)
        elif switch is Switch.OFF:
            if not yes and store.voices.keeping and not settings.keep_voiceprints:
                confirm("Erase every stored voiceprint? The watchlist stays.")
            voice_search.stop_keeping(store, settings)
        keeping = store.voices.keeping
    print(
        json.dumps({"keeping": keeping})
        if as_json
        else f"Voiceprints are {'kept' if keeping else 'not kept'}."
    )


def _store_if_any(settings: Config) -> Store | None:
    from hearsay_engine.store.database import FILE_NAME
    from hearsay_engine.store.store import Store

    return Store(settings.state_dir, patience_s=60) if (settings.state_dir / FILE_NAME).exists() else None


def _score_again(settings: Config, store: Store, ids: list[int], no_wait: bool) -> int:
    from hearsay_engine.service.presence import belongs_to_service, read_health
    from hearsay_engine.service.waiting import wait_for
    from hearsay_engine.store.jobs import BULK

    if not store.jobs.request(ids, None, BULK):
        return 0
    if no_wait or read_health(settings.state_dir) or belongs_to_service(settings.state_dir):
        print(f"Queued {counted(len(ids), 'stored recording')} to be scored again.", file=sys.stderr)
    else:
        print(f"Scoring {counted(len(ids), 'stored recording')} again.", file=sys.stderr)
        with status_line() as status:
            wait_for(settings, store, ids, lambda left: status(f"{left:,} to go"))
    return len(ids)


def _seconds(text: str | None, default: float) -> float:
    try:
        parts = [float(part) for part in text.split(":")] if text is not None else [default]
    except ValueError:
        parts = []
    if not 0 < len(parts) <= 3 or not all(part >= 0 for part in parts):
        raise ConfigError(f"Cannot read the time {text!r}. Write 12.5, or 1:03.")
    return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))
