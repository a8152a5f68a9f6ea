"""The course of a night: which step runs in which cycle and phase, and how far each cycle reaches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from nightfold.consolidation.night import Night, Step
from nightfold.consolidation.report import FULL_DEPTHS, Depth, Phase

CYCLES: dict[Depth, int] = {"micro": 1, "light": 1, "standard": 2, "deep": 4}
# Later cycles take only these again. The others would find nothing that they had not seen.
_FOLLOWERS = ("proactive_interference", "generalisation")  # They work on the statements that a cycle has placed.
_REPEATED: dict[str, Phase] = {"episodic_consolidation": "N3", **dict.fromkeys(_FOLLOWERS, "N3"), "dream": "REM"}


@dataclass(frozen=True)
class Reach:
    retried: int  # Statements that wait for links and are tried again. The first cycle takes them all.
    hops: int  # How much further through the graph links are sought for them.
    related: float  # The cosine from which a new note links to an old one.
    notes_per_seed: int
    partners: int  # Notes that REM compares each of those with.
    least_strength: float  # Of a dream's evidence.


REACH = {
    1: Reach(retried=0, hops=0, related=0.45, notes_per_seed=2, partners=4, least_strength=0.35),
    2: Reach(retried=100, hops=1, related=0.42, notes_per_seed=3, partners=5, least_strength=0.34),
    3: Reach(retried=50, hops=2, related=0.39, notes_per_seed=4, partners=6, least_strength=0.33),
    4: Reach(retried=25, hops=3, related=0.36, notes_per_seed=6, partners=8, least_strength=0.32),
}


@dataclass(frozen=True)
class Stage:
    step: Step
    cycle: int
    phase: Phase  # In which it starts.


def plan(recipe: Sequence[Step], depth: Depth) -> list[Stage]:
    """The recipe up to REM, then the later cycles, and then the rest of it, which commits them all."""
    repeated = [step for step in recipe if step.__name__ in _REPEATED]
    end = recipe.index(repeated[-1]) + 1 if repeated else 0
    stages: list[Stage] = []
    phase: Phase = "N1"
    for step in recipe[:end]:
        stages.append(Stage(step, 1, "REM" if step.__name__ == "dream" else phase))
        if step.__name__ == "episodic_consolidation" and depth in FULL_DEPTHS:
            phase = "N3"
    for cycle in range(2, CYCLES[depth] + 1):
        stages += [Stage(step, cycle, _REPEATED[step.__name__]) for step in repeated]
    return stages + [Stage(step, CYCLES[depth], "N1") for step in recipe[end:]]


def why_needless(night: Night, stage: Stage) -> str | None:
    """Why a later cycle need not take this step again."""
    name, trail = stage.step.__name__, night.trail
    if stage.cycle == 1 or name not in _REPEATED:
        return None
    if stage.cycle > trail.last_fruitful + 1:
        return f"rested: cycle {trail.last_fruitful + 1} found nothing more"
    return "this cycle placed no statement" if name in _FOLLOWERS and trail.last_placed < stage.cycle else None
