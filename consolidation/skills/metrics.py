"""How each skill is doing: acceptance rate, coverage, cruft, and the insight rate that tunes its τ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nightfold.consolidation.review.proposal import DECIDED
from nightfold.memory.store import Store

CYCLES = "skill_cycles_seen"  # By skill: how many it has had, what the last measured, and the yields of the latest.
PATCHED = "skill_patches"  # By proposal id: the skill. It outlasts the proposal, so that decisions can be counted.
YIELDS_KEPT = 5
_INSIGHT_BAND = (0.05, 0.15)
_LEAST_FRAGMENTS = 10  # With fewer, one patch more or less would carry the rate across the whole band.
_TAU_STEP, _TAU_REACH = 1.25, 4.0


@dataclass(frozen=True)
class Metrics:
    """A rate is None until there is something to measure."""

    cycles: int
    accepted: int
    rejected: int
    acceptance_rate: float | None
    coverage: float | None
    cruft: float | None
    insight_rate: float | None


def metrics_of(store: Store, skill: str) -> Metrics:
    record: dict[str, Any] = store.state.learned(CYCLES, skill) or {}
    patches = (key for key, name in store.state.all_learned(PATCHED).items() if name == skill)
    verdicts = list(store.state.some_learned(DECIDED, patches).values())
    accepted = verdicts.count("accepted")
    return Metrics(
        cycles=record.get("count", 0),
        accepted=accepted,
        rejected=len(verdicts) - accepted,
        acceptance_rate=accepted / len(verdicts) if verdicts else None,
        coverage=record.get("coverage"),
        cruft=record.get("cruft"),
        insight_rate=insight_rate(record.get("yields", ())),
    )


def insight_rate(yields: Sequence[Sequence[int]]) -> float | None:
    """New patches for each fragment scanned. A yield is one cycle's count of both."""
    fragments = sum(scanned for _, scanned in yields)
    return sum(patches for patches, _ in yields) / fragments if fragments else None


def tuned_tau(tau: float, usual: float, yields: Sequence[Sequence[int]]) -> float:
    """A skill that yields much builds pressure sooner, and one that yields little waits for more use."""
    low, high = _INSIGHT_BAND
    rate = insight_rate(yields)
    if rate is None or low <= rate <= high or sum(scanned for _, scanned in yields) < _LEAST_FRAGMENTS:
        return tau
    moved = tau * _TAU_STEP if rate < low else tau / _TAU_STEP
    return round(min(max(moved, usual / _TAU_REACH), usual * _TAU_REACH), 3)
