"""Fills the page's templates, and writes it."""

import base64
import hashlib
import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hearsay_engine import wording
from hearsay_engine.files import replacing
from hearsay_engine.report import VERSION, Report
from hearsay_engine.store.database import PRIVATE
from hearsay_engine.store.records import MARK_WORDS
from hearsay_engine.words.transcript import Transcript
from hearsay_tui import findings, look, transcript
from hearsay_tui.brief import Brief
from hearsay_tui.case import Case, Fresh
from hearsay_tui.page.media import Media
from hearsay_tui.page.public import published

_HEADINGS = {
    "synthetic": "Probably synthetic speech",
    "uncertain": "Uncertain: worth a careful listen",
    "real": "No sign of synthetic speech",
    "gated": "No speech to judge",
    "failed": "The file could not be checked",
    "unscored": "No verdict",
}
# The forensic laboratories' scale, by the least base-10 logarithm of the likelihood ratio.
_SUPPORT = {3: "strong", 2: "moderately strong", 1: "moderate", 0.3: "weak"}


@dataclass(frozen=True)
class Page:
    subject: Case | Fresh
    transcript: Transcript | None
    media: Media
    no_words: str = ""  # Why there is no transcript.
    public: bool = False

    def write(self, target: Path | None = None) -> Path:
        """Without a `target`, it goes in the working folder, named after the file and its hash."""
        subject = self.subject
        stem = re.sub(r"[^\w.-]+", "_", Path(self._name).stem).strip("-.")[:60] or "public"
        unread = str(subject.entry.id) if isinstance(subject, Case) else "unread"
        target = target or Path(f"{stem}-{(subject.report.sha256 or unread)[:8]}.html")
        if target.exists() and not target.read_bytes().lstrip().lower().startswith(b"<!doctype html"):
            raise FileExistsError(f"{target} exists and is not a report, so it was left as it is.")
        with replacing(target) as draft:
            draft.touch(PRIVATE)
            draft.write_text(self.render(), "utf-8")
        return target.absolute()

    def render(self) -> str:
        case = self.subject if isinstance(self.subject, Case) else None
        run, report = case.current if case else None, self.subject.report
        media = self.media
        if self.public:
            report = published(report)
            media = replace(media, problem=media.problem and "The audio could not be read.")
        script = (files(__package__) / "player.js").read_text("utf-8")
        pages = Environment(
            loader=PackageLoader(__package__, "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: wording.plain(value) if type(value) is str else value,
        )
        pages.globals |= {"look": look, "wording": wording, "findings": findings, "transcript": transcript}
        return pages.get_template("report.html").render(
            brief=Brief(report, self.transcript),
            report=report,
            heading=_HEADINGS[report.verdict],
            name=self._name,
            media=media,
            no_words="" if self.public else self.no_words,
            likelihood=_likelihood(report),
            # The templates see the store's own records only where those may be shown.
            case=None if self.public else case,
            warning=case.warning if case and (case.changed or not self.public) else "",
            mark=MARK_WORDS[case.entry.mark] if case and case.entry.mark else "",
            trail=case.trail if case else [],
            public=self.public,
            rules=self.subject.rules,
            scored=self._time(run.finished if run else time.time()),
            written=self._time(time.time()),
            version=VERSION,
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    @property
    def _name(self) -> str:
        if self.public:  # A name often holds a telephone number, or a source's name.
            return ""
        subject = self.subject
        return subject.entry.name if isinstance(subject, Case) else Path(subject.report.path or "").name

    def _time(self, when: float) -> str:
        zoned = datetime.fromtimestamp(when, UTC).astimezone(UTC if self.public else None)
        return zoned.strftime("%Y-%m-%d %H:%M %z")


def _likelihood(report: Report) -> str:
    if (logarithm := report.log10_lr) is None:
        return ""
    size = round(abs(logarithm), 1)
    number = f"{logarithm:+z.1f} in log₁₀, free of the prior."
    if not (support := next((words for least, words in _SUPPORT.items() if size >= least), None)):
        return f"{number} The sound favours neither synthetic nor real speech."
    likelier, other = ("synthetic", "real") if logarithm > 0 else ("real", "synthetic")
    times = f"about {float(f'{10**size:.1g}'):,.0f}" if size < 4 else "at least 10,000"
    return (
        f"{number} By the model, this sound is {times} times as likely from {likelier} speech as from "
        f"{other}: {support} support."
    )
