"""The default answers: one scale on which judged, gated and failed files can be ranked together."""

from hearsay_engine.report import VERSION, Report

JUDGED_FLOOR = 0.001
GATED_FLOOR = 0.0001
JITTER_SHARE = 0.01  # Breaks ties, the same way on every run.


def judged_score(probability: float) -> float:
    return round(JUDGED_FLOOR + (1 - JUDGED_FLOOR) * probability, 6)


def gated_score(weak_signal: float, sha256: str) -> float:
    """`weak_signal`, from 0 to 1, orders gated files among themselves."""
    position = (1 - JITTER_SHARE) * weak_signal + JITTER_SHARE * _jitter(sha256)
    return GATED_FLOOR + (JUDGED_FLOOR - GATED_FLOOR) * position


def failed_score(sha256: str | None) -> float:
    return GATED_FLOOR * _jitter(sha256) if sha256 else 0.0


def failure(path: str | None, cause: str, model: str, sha256: str | None = None) -> Report:
    """The report for a file that could not be decoded or scored."""
    score = failed_score(sha256)
    return Report(path, sha256, None, "failed", score, False, model, [], [], [cause], version=VERSION)


def _jitter(sha256: str) -> float:
    return int(sha256[:8], 16) / 16**8
