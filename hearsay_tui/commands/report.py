"""`hearsay report`: one recording's evidence as a page."""

import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hearsay_engine.errors import HearsayError, NotInstalledError
from hearsay_engine.wording import plain
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.progress import status_line
from hearsay_tui.commands.subjects import subjects

_QUICK_S = 600  # Of speech. Whisper takes minutes over this much.


class Extent(StrEnum):
    ALL = "all"
    SUSPECT = "suspect"
    NONE = "none"


_WORDS_HELP = "What to transcribe. Default: all, or past ten minutes of speech the suspect stretches."


def report(
    context: typer.Context,
    file: filters.File,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: NAME-HASH.html, here.")] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Leave out names, paths, metadata, notes.")
    ] = False,
    words: Annotated[Extent | None, typer.Option(help=_WORDS_HELP, show_default=False)] = None,
    no_audio: Annotated[bool, typer.Option("--no-audio", help="Leave the sound out of the page.")] = False,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Write one file's report as a self-contained HTML page. It need not be in a store."""
    from hearsay_tui.decoder import Decoder
    from hearsay_tui.page.writing import Page
    from hearsay_tui.scribe import Scribe

    settings = options.settings(context)
    if_several = "Name one, or leave out --out for a page each." if out else ""
    with status_line() as status, closing(Scribe(settings, status)) as scribe:
        for subject in subjects(settings, file, if_several):
            transcript, no_words, segments = None, "", subject.report.segments
            if segments and words is not Extent.NONE:
                quick = sum(segment.end_s - segment.start_s for segment in segments) <= _QUICK_S
                try:
                    transcript = scribe.transcript(subject, whole=words is Extent.ALL if words else quick)
                except HearsayError as error:  # The verdict is worth a page without them.
                    print(f"hearsay: The page has no transcript. {plain(str(error))}", file=sys.stderr)
                    if isinstance(error, NotInstalledError):
                        no_words = "Hearsay was installed without its `words` extra, or without its model."
            if transcript and words is Extent.SUSPECT:
                transcript = transcript.within(subject.report.stretches)
            media = Decoder(settings.limits).media(subject.playable, sound=not no_audio)
            print(Page(subject, transcript, media, no_words, public).write(out), flush=True)
