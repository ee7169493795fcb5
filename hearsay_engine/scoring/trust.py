"""Words for how little a `real` verdict says in hard conditions."""

from collections.abc import Sequence

from hearsay_engine.wording import HEARD_CONDITIONS, listed

WEAK_ABOVE = 0.13  # The share of fakes that pass, from which the verdict says so.
_SHARES = {
    1 / 7: "one in seven",
    1 / 5: "a fifth of",
    1 / 4: "a quarter of",
    1 / 3: "a third of",
    1 / 2: "half of",
}


def weakness(conditions: Sequence[str], passed: float) -> str:
    """' (music and reverberation: about a third of fakes pass in audio like this)', or ''."""
    if passed <= WEAK_ABOVE:
        return ""
    share = "most" if passed > 0.6 else f"about {_SHARES[min(_SHARES, key=lambda near: abs(near - passed))]}"
    causes = listed(HEARD_CONDITIONS[name] for name in conditions)
    return f" ({causes}{causes and ': '}{share} fakes pass in audio like this)"
