"""What the API takes and gives, as the OpenAPI document describes it."""

import json
from dataclasses import fields
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, create_model

from hearsay_engine import report
from hearsay_engine.report import Verdict
from hearsay_engine.store.records import Entry, iso
from hearsay_engine.store.store import Store

Mark = Literal["synthetic", "real", "unsure"]

_REPORT: dict[str, Any] = {f.name: (f.type, ...) for f in fields(report.Report) if f.name != "voiceprints"}
_STORED: dict[str, Any] = {
    "arrived": (str, ...),
    "present": (bool, ...),
    "review": (Mark | None, ...),
    "reviews": (list[dict[str, Any]], ...),
}
Report = create_model("Report", **_REPORT, **_STORED)


class Brief(BaseModel):
    """One arrival of a recording: a row of the dashboard."""

    id: int
    name: str
    arrived: str
    pending: bool = Field(description="It is queued, being scored, or still being recorded.")
    waiting: str | None = Field(description="Why it cannot be scored just now.")
    provisional: bool = Field(description="The verdict is on a call that has not ended.")
    verdict: Verdict | None
    score: float | None
    duration_s: float | None
    review: Mark | None
    metadata: dict[str, str]


class Recording(Brief):
    report: Report | None  # type: ignore[valid-type]


class Sent(BaseModel):
    recordings: list[Recording] = Field(description="One, or one for each recording in an archive or a mail.")


class Page(BaseModel):
    recordings: list[Brief]
    next: int | None = Field(description="Give this as `before` for the next page.")


class NewReview(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"minProperties": 1})

    mark: Mark | None = None
    note: Annotated[str, Field(max_length=10_000)] | None = None


class Health(BaseModel):
    well: bool
    problems: list[str]
    queued: int
    live: int
    model: str
    version: str


class Problem(BaseModel):
    detail: str


def brief(entry: Entry) -> dict[str, Any]:
    own = {"arrived": iso(entry.arrived), "pending": not entry.settled, "review": entry.mark or None}
    same = {name: getattr(entry, name) for name in Brief.model_fields if name not in own}
    return same | own | {"waiting": entry.waiting or None}


def in_full(store: Store, entry: Entry) -> dict[str, Any]:
    return brief(entry) | {"report": store.document(entry) if entry.verdict else None}


def answer(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """In ASCII, since a file's name need not be valid UTF-8."""
    return Response(json.dumps(content), status, headers, "application/json")


def refusals(descriptions: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": text} for status, text in descriptions.items()}
