"""The routes that send, find, review, re-run and forget recordings."""

import os
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import AwareDatetime, BeforeValidator, Field

from hearsay_engine.archives import file_on_disk
from hearsay_engine.report import Verdict
from hearsay_engine.service.adding import add_spooled, open_spool
from hearsay_engine.service.api import shapes
from hearsay_engine.service.api.desk import Desk
from hearsay_engine.service.api.receiving import RETRY, spool
from hearsay_engine.service.api.shapes import answer, brief, in_full, refusals
from hearsay_engine.service.sidecars import LONGEST_VALUE, MOST_FIELDS
from hearsay_engine.store import records
from hearsay_engine.store.kept import UPLOADING
from hearsay_engine.store.records import Entry
from hearsay_engine.store.store import Store

_LARGEST_ID = 2**53
Id = Annotated[int, Path(ge=1, le=_LARGEST_ID)]
Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the verdict.")]
Name = Annotated[
    str,
    Query(
        pattern=r"^[^/\x00-\x1f]+$",
        max_length=200,
        description="What to call it. Where there is no header, the ending gives the format: call.ulaw.",
    ),
]
When = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]  # Or a bare number would pass.
Pair = Annotated[str, Field(pattern=r"^[^=]{1,100}=", max_length=LONGEST_VALUE)]
Metadata = Annotated[list[Pair], Query(max_length=MOST_FIELDS, description="FIELD=VALUE. Repeat for more.")]

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_UNKNOWN = refusals({404: "There is no such recording, or it was forgotten."})
_PENDING: dict[int | str, dict[str, Any]] = {
    202: {"model": shapes.Recording, "description": "Still pending."}
}
_UNFIT = {413: "It is too large.", 415: "It was sent as a form.", 507: "The disk is nearly full."}


def routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/recordings")

    async def check_queue() -> None:
        most = desk.setup.config.api.max_queued
        if await desk.ask(lambda store: store.jobs.count()) >= most:
            raise HTTPException(429, f"{most:,} files are queued (api.max_queued). Try again later.", RETRY)

    @router.post(
        "",
        response_model=shapes.Sent,
        responses={202: {"model": shapes.Sent, "description": "Stored, and pending."}, **refusals(_UNFIT)},
        openapi_extra={"requestBody": {"required": True, "content": _BYTES}},
    )
    async def send(
        request: Request,
        name: Name = "upload",
        metadata: Metadata = [],  # noqa: B006
        wait: Wait = 0,
    ) -> Response:
        """Send a recording, an archive or a mail as the body. Once this answers, it is safe on disk."""
        await check_queue()
        setup = desk.setup
        fields = dict(pair.split("=", 1) for pair in metadata) | {"sent_by": request.user}
        with open_spool(setup.config.state_dir, name, UPLOADING) as file:
            await spool(request, file, setup.config)
            ids = await desk.ask(lambda store: add_spooled(store, setup, file, name, fields), slow=True)
        if not ids:
            raise HTTPException(422, "There is no recording in this.")
        await desk.wait_for(ids, wait)
        sent = await desk.ask(lambda store: [in_full(store, e) for e in store.each(ids)], slow=len(ids) > 1)
        status = 202 if any(one["pending"] for one in sent) else 200
        return answer({"recordings": sent}, status, {"Location": f"{request.url.path}/{ids[0]}"})

    @router.get("", response_model=shapes.Page)
    async def find(
        verdict: Annotated[list[Verdict], Query()] = [],  # noqa: B006
        review: Annotated[list[shapes.Mark | Literal["none"]], Query()] = [],  # noqa: B006
        search: Annotated[str, Query(description="In the name, the metadata or the transcript.")] = "",
        min_score: Annotated[float | None, Query(ge=0, le=1)] = None,
        since: When | None = None,
        until: When | None = None,
        before: Annotated[int | None, Query(ge=1, le=_LARGEST_ID, description="Only lower ids.")] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Response:
        """List recordings, the newest first."""
        marks: list[records.Mark] = ["" if mark == "none" else mark for mark in review]
        query = records.Query(verdict, search=search, marks=marks, min_score=min_score, descending=True)
        query = replace(query, since=_seconds(since), until=_seconds(until), before=before)
        found = await desk.ask(lambda store: store.entries(store.ids(query, limit + 1)), slow=bool(search))
        following = found[limit - 1].id if len(found) > limit else None
        return answer({"recordings": [brief(entry) for entry in found[:limit]], "next": following})

    @router.get("/{id}", response_model=shapes.Recording, responses=_UNKNOWN | _PENDING)
    async def read(id: Id, wait: Wait = 0) -> Response:
        """Read a recording and its report."""
        await desk.wait_for([id], wait)
        found = await desk.ask(lambda store: in_full(store, _entry(store, id)))
        return answer(found, 202 if found["pending"] else 200)

    @router.post("/{id}/reviews", response_model=shapes.Recording, responses=_UNKNOWN)
    async def review(request: Request, id: Id, given: shapes.NewReview) -> Response:
        """Add a mark, a note or both. The author is the token's name."""
        if not (note := (given.note or "").strip()) and not given.mark:
            raise HTTPException(422, "Give a `mark`, a `note` or both.")

        def add(store: Store) -> dict[str, Any]:
            with store.db.transaction():
                store.reviews.add([_entry(store, id)], given.mark or "", note, request.user)
            return in_full(store, _entry(store, id))

        return answer(await desk.ask(add))

    @router.post(
        "/{id}/runs",
        response_model=shapes.Recording,
        responses=_UNKNOWN | _PENDING | refusals({409: "Its audio is gone, or is still being recorded."}),
    )
    async def rerun(id: Id, wait: Wait = 0) -> Response:
        """Score a recording again, with the present models and rules."""

        def queue(store: Store) -> None:
            entry = _entry(store, id)
            if not os.path.isfile(file_on_disk(store.audio(entry))):
                raise HTTPException(409, "Its audio is gone. Send it again, or turn on `keep_audio`.")
            if not store.jobs.request([id], None):
                raise HTTPException(409, "It is still being recorded.")

        await check_queue()
        await desk.ask(queue)
        return await read(id, wait)

    @router.delete("/{id}", status_code=204, responses=_UNKNOWN)
    async def forget(request: Request, id: Id) -> None:
        """Erase all that Hearsay holds on a recording, and on every copy of it."""

        def erase(store: Store) -> None:
            store.erasure.forget([_entry(store, id).recording_id], request.user)

        await desk.ask(erase, slow=True)

    return router


def _entry(store: Store, sighting_id: int) -> Entry:
    if not (entries := store.entries([sighting_id])):
        raise HTTPException(404, f"There is no recording {sighting_id}.")
    return entries[0]


def _seconds(when: datetime | None) -> float | None:
    return when.timestamp() if when else None
