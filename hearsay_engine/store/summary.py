"""The store in a few numbers."""

from collections import Counter
from dataclasses import dataclass

from hearsay_engine.report import JUDGED, VERDICTS
from hearsay_engine.store.actions import Actions
from hearsay_engine.store.database import Database
from hearsay_engine.store.jobs import Jobs

MARKS = ("synthetic", "real", "unsure")


@dataclass(frozen=True)
class Summary:
    """`verdicts` counts files, as `list` does. Reviews count recordings, since copies share them."""

    files: int
    recordings: int
    gone: int
    hours: float
    verdicts: dict[str, int]
    unreviewed: dict[str, int]
    oldest_unreviewed_flag: float | None
    marks: dict[str, dict[str, int]]  # By verdict, then by mark.
    agreed: int  # Of the verdicts synthetic and real, those confirmed,
    disagreed: int  # and those confirmed as the opposite.
    queued: int
    actions_pending: int
    actions_failed: int
    watched: dict[str, int]  # Files like each voice on the watchlist.


def summarise(db: Database, since: float | None) -> Summary:
    """Of what arrived `since`. Queued jobs and pending actions are counted whenever they came."""
    rows = db.rows(
        """SELECT verdict, mark, count(*) AS files, count(DISTINCT recording_id) AS recordings,
                  count(gone) AS gone, total(duration_s) AS seconds, min(arrived) AS oldest
           FROM sightings WHERE arrived >= ? GROUP BY verdict, mark""",
        since or 0,
    )
    watched = db.rows(
        """SELECT r.name, count(*) AS files FROM resemblances r CROSS JOIN sightings USING (recording_id)
           WHERE arrived >= ? GROUP BY r.name ORDER BY files DESC, r.name""",
        since or 0,
    )
    by = {(row["verdict"], row["mark"]): row for row in rows}
    count = Counter({key: row["recordings"] for key, row in by.items()})
    return Summary(
        files=sum(row["files"] for row in rows),
        recordings=count.total(),
        gone=sum(row["gone"] for row in rows),
        hours=round(sum(row["seconds"] for row in rows) / 3600, 3),
        verdicts={v: sum(row["files"] for row in rows if row["verdict"] == v) for v in VERDICTS},
        unreviewed={verdict: count[verdict, ""] for verdict in ("synthetic", "uncertain", "failed")},
        oldest_unreviewed_flag=by["synthetic", ""]["oldest"] if count["synthetic", ""] else None,
        marks={verdict: {mark: count[verdict, mark] for mark in MARKS} for verdict in JUDGED},
        agreed=count["synthetic", "synthetic"] + count["real", "real"],
        disagreed=count["synthetic", "real"] + count["real", "synthetic"],
        queued=Jobs(db).count(),
        actions_pending=Actions(db).count("pending"),
        actions_failed=Actions(db).count("failed", since or 0),
        watched={row["name"]: row["files"] for row in watched},
    )
