"""Notes with `pinned: true` in their front matter. They do not fade, and sleep lifts one that has been crowded out."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from nightfold.memory.search.pool import Column, Pool
from nightfold.memory.search.signals import Signals
from nightfold.memory.store import Store

PINNED = "pinned"  # By path: the log-odds by which the note is lifted, mostly 0.
_HALF_THE_WORDS = 0.5

Pins = Mapping[str, float]


def lifts_by_note(store: Store, pins: Pins) -> dict[int, float]:
    found = ((store.index.value("SELECT id FROM notes WHERE path = ?", (p,)), lift) for p, lift in pins.items() if lift)
    return {note_id: lift for note_id, lift in found if note_id}


def lifted(pool: Pool, signals: Signals, lifts: Mapping[int, float]) -> Column:
    """In full where a passage has all the query's words, and not at all where it has half, so other searches stand."""
    match = np.maximum(signals.get("nearby_words", np.zeros(len(pool))) - _HALF_THE_WORDS, 0) / (1 - _HALF_THE_WORDS)
    odds: Column = match * np.array([lifts.get(note, 0.0) for note in pool.notes.tolist()])
    return odds
