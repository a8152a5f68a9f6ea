"""How much a vault needs sleep, and so whether one is due and how deep it should be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from nightfold.consolidation.marks import RHYTHM
from nightfold.consolidation.report import FULL_DEPTHS, Depth
from nightfold.consolidation.rhythm import cron_gate
from nightfold.consolidation.rhythm.snooze import debt, snoozed_until
from nightfold.consolidation.rhythm.unreplayed import Unreplayed, note_tried, unreplayed
from nightfold.consolidation.runs import unfinished_run
from nightfold.memory.store import Store
from nightfold.memory.times import DAY_SECONDS, iso

Level = Literal["rested", "drowsy", "moderate", "heavy"]
_LEVELS: tuple[tuple[float, Level], ...] = ((0.2, "rested"), (0.4, "drowsy"), (0.7, "moderate"))
DEBT_SHARE = 0.5


@dataclass(frozen=True)
class Pressure:
    value: float  # From 0 to 1.
    level: Level
    sessions: int  # That wait to be replayed.
    debt: float  # In sessions.
    gate_open: bool
    next_gate: datetime | None
    snoozed_until: datetime | None
    due: Depth | None
    why: str


def measure_pressure(store: Store) -> Pressure:
    """It reads the index as it stands, opens no note and loads no model."""
    now, settings = store.clock(), store.settings
    waiting, owed = unreplayed(store, now), debt(store)
    value = 1 - math.exp(-(sum(session.weight for session in waiting) + DEBT_SHARE * owed) / settings.pressure_tau)
    level = _level_of(value)
    passed, until = store.state.learned(RHYTHM, "gate_passed"), snoozed_until(store, now)
    gate_open = passed is not None and cron_gate.is_open(settings, datetime.fromtimestamp(passed, UTC), now)
    unfinished = unfinished_run(store)
    due: Depth | None
    if unfinished and unfinished.status == "running":
        due, why = None, f"sleep {unfinished.run_id} is under way"
    elif until:
        due, why = None, f"snoozed until {iso(until)}"
    elif unfinished:
        due, why = unfinished.depth, f"sleep {unfinished.run_id} is paused"
    else:
        due, why = _choose_depth(store, level, waiting, gate_open)
    next_gate = cron_gate.next_opening(settings, now)
    return Pressure(round(value, 3), level, len(waiting), round(owed, 2), gate_open, next_gate, until, due, why)


def is_due(store: Store) -> bool:
    return measure_pressure(store).due is not None


def _level_of(value: float) -> Level:
    for limit, level in _LEVELS:
        if value < limit:
            return level
    return "heavy"


def _choose_depth(
    store: Store, level: Level, waiting: Sequence[Unreplayed], gate_open: bool
) -> tuple[Depth | None, str]:
    if not _has_notes(store):
        return None, "the vault is empty"
    if level == "heavy":
        return "deep", "pressure is heavy"
    if not store.state.learned(RHYTHM, "has_slept"):
        return "standard", "the vault has never slept"
    now = store.clock().timestamp()
    if any(abs(now - session.since) >= DAY_SECONDS for session in waiting):  # A clock can be set back.
        return "standard", "a session has waited a day"
    if not gate_open:
        return None, "the gate is shut"
    if level == "moderate":
        return "standard", "the gate is open and pressure is moderate"
    return "micro", "the gate is open and pressure is low"


def _has_notes(store: Store) -> bool:
    return bool(store.index.value("SELECT 1 FROM notes LIMIT 1"))


def relieve(store: Store, depth: Depth, tried: Sequence[Unreplayed]) -> None:
    """Record that a sleep has ended. However it went, what made it due no longer does."""
    now = store.clock()
    with store.state.transaction():
        store.state.learn(RHYTHM, "gate_passed", now.timestamp())
        if depth in FULL_DEPTHS:
            store.state.learn(RHYTHM, "debt", None)
            note_tried(store, tried, now)
            if _has_notes(store):
                store.state.learn(RHYTHM, "has_slept", True)
