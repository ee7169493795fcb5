"""The routes that tell how the daemon is doing: events, health and metrics."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hearsay_engine.report import VERDICTS, VERSION
from hearsay_engine.service.api import shapes
from hearsay_engine.service.api.desk import POLL_S, Desk
from hearsay_engine.service.presence import Health, read_health
from hearsay_engine.store.records import iso
from hearsay_engine.store.store import Store

_KEEP_ALIVE_S = 15
_LAST_EVENT = 2**53
_EVENTS, _TEXT = "text/event-stream", "text/plain"


@dataclass
class _Metrics:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def routes(desk: Desk) -> APIRouter:
    router = APIRouter()

    @router.get("/events", response_class=Response, responses={200: {"content": {_EVENTS: {}}}})
    async def events(
        request: Request,
        after: Annotated[int | None, Query(ge=0, le=_LAST_EVENT, description="Default: from now.")] = None,
        last_event_id: Annotated[int | None, Header(ge=0, le=_LAST_EVENT)] = None,
        follow: Annotated[bool, Query(description="false ends the stream once it has caught up.")] = True,
    ) -> Response:
        """Server-sent events: `flag` during a call, `verdict`, `review` and `forgotten`."""
        newest = await desk.ask(lambda store: store.events.newest())
        start = min(next(each for each in (last_event_id, after, newest) if each is not None), newest)
        tokens = desk.setup.config.api.tokens

        async def stream(last: int) -> AsyncIterator[str]:
            spoke_at = 0.0
            # A stream must not outlive its token.
            while not desk.closing and desk.setup.config.api.tokens.get(request.user) == tokens[request.user]:
                if found := await desk.ask(partial(_events, after=last)):
                    last, spoke_at = max(found), time.monotonic()
                    yield "".join(found.values())
                    continue
                if not follow:
                    return
                if time.monotonic() > spoke_at + _KEEP_ALIVE_S:
                    spoke_at = time.monotonic()
                    yield f": waiting\nid: {last}\n\n"
                await asyncio.sleep(POLL_S)

        return StreamingResponse(stream(start), media_type=_EVENTS, headers={"Cache-Control": "no-store"})

    @router.get("/health", response_model=shapes.Health)
    async def health() -> Response:
        """Whether work is being done. If it is not, the status is 503, and `problems` says why."""
        return await desk.ask(_health)

    @router.get("/metrics", response_class=Response, responses={200: {"content": {_TEXT: {}}}})
    async def metrics() -> Response:
        """In Prometheus's text format."""
        answers = dict(desk.answers)
        text = await desk.ask(lambda store: generate_latest(_metrics(store, answers)))
        return Response(text, media_type=f"{_TEXT}; version=0.0.4")

    return router


def _events(store: Store, after: int) -> dict[int, str]:
    events = store.events.after(after)
    entries = {e.id: shapes.brief(e) for e in store.entries([event.sighting_id for event in events])}
    return {
        number: f"id: {number}\nevent: {kind}\ndata: {data}\n\n"
        for number, at, kind, sighting_id in events
        for data in [json.dumps({"at": iso(at), "id": sighting_id, "recording": entries.get(sighting_id)})]
    }


def _state(store: Store) -> tuple[Health, list[str]]:
    health = read_health(store.state_dir) or Health()
    starting = [] if health.ready else ["The daemon is still starting."]
    return health, [*starting, *health.troubles, *store.jobs.stuck()]


def _health(store: Store) -> Response:
    health, problems = _state(store)
    found = {"well": not problems, "problems": problems, "queued": store.jobs.count(), "live": health.live}
    found |= {"model": health.model, "version": VERSION}
    return shapes.answer(
        found | {"detail": " ".join(problems)} if problems else found, 503 if problems else 200
    )


def _metrics(store: Store, answers: Mapping[int, int]) -> _Metrics:
    (health, problems), counts = _state(store), store.counts()
    gauges = {
        "well": ("1 while work is being done.", not problems),
        "queued": ("Jobs in the queue.", store.jobs.count()),
        "to_review": ("Synthetic and uncertain files with no mark.", counts["to_review"]),
        "scored_last_minute": ("Files scored in the last minute.", health.per_minute),
        "actions_pending": ("Actions that are owed.", store.actions.count("pending")),
        "live_calls": ("Calls that are being followed.", health.live),
        "live_behind_seconds": ("How far behind the furthest call is.", health.behind_s),
    }
    files = GaugeMetricFamily("hearsay_files", "Files in the store.", labels=["verdict"])
    for verdict in VERDICTS:
        files.add_metric([verdict], counts[verdict])
    requests = CounterMetricFamily("hearsay_api_requests", "Requests answered.", labels=["status"])
    for status, count in sorted(answers.items()):
        requests.add_metric([str(status)], count)
    plain = (GaugeMetricFamily(f"hearsay_{name}", text, value) for name, (text, value) in gauges.items())
    return _Metrics([*plain, files, requests])
