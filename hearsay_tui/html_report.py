"""One file's report as a page that stands alone: no scripts, and nothing fetched."""

import base64
import re
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hearsay_engine.audio.overview import spectrogram
from hearsay_engine.errors import AudioError
from hearsay_engine.files import replacing
from hearsay_engine.report import Report
from hearsay_engine.store.database import PRIVATE
from hearsay_engine.wording import clock, on_channel, plain
from hearsay_tui import evidence, look
from hearsay_tui.case import Case

_COLUMNS, _BANDS = 900, 96


@dataclass(frozen=True)
class Fresh:
    """A report that no store holds."""

    report: Report
    rules: str


def write_report(case: Case | Fresh, target: Path | None = None) -> Path:
    """Without a `target`, the page goes in the working folder, named after the file and its hash."""
    stem = re.sub(r"[^\w.-]+", "_", Path(_name(case)).stem).strip("-.")[:60]
    unread = str(case.entry.id) if isinstance(case, Case) else "unread"
    target = target or Path(f"{stem}-{(case.report.sha256 or unread)[:8]}.html")
    if target.exists() and not target.read_bytes().lstrip().lower().startswith(b"<!doctype html"):
        raise FileExistsError(f"{target} exists and is not a report, so it was left as it is.")
    with replacing(target) as draft:
        draft.touch(PRIVATE)
        draft.write_text(render(case), "utf-8")
    return target.absolute()


def render(case: Case | Fresh) -> str:
    stored = case if isinstance(case, Case) else None
    try:
        picture, no_picture = _picture(stored.playable if stored else case.report), ""
    except AudioError as error:
        picture, no_picture = "", str(error)
    pages = Environment(
        loader=PackageLoader("hearsay_tui", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain(value) if isinstance(value, str) else value,
    )
    return pages.get_template("report.html").render(
        case=stored,
        name=_name(case),
        scored=stored.current.finished if stored else time.time(),
        rules=case.current.rules if isinstance(case, Case) else case.rules,
        report=case.report,
        picture=picture,
        no_picture=no_picture,
        now=time.time(),
        look=look,
        evidence=evidence,
        clock=clock,
        on_channel=partial(on_channel, look.channel_names(case.report)),
    )


def _name(case: Case | Fresh) -> str:
    return case.entry.name if isinstance(case, Case) else Path(case.report.path or "").name


def _picture(report: Report) -> str:
    palette = np.array([look.heat(step / 63) for step in range(64)], np.uint8)
    pixels = palette[(spectrogram(report, _COLUMNS, _BANDS) * 63).astype(int)]
    encoder = av.VideoCodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = _COLUMNS, _BANDS, "rgb24"
    packets = encoder.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))) + encoder.encode()
    return base64.b64encode(b"".join(map(bytes, packets))).decode()
