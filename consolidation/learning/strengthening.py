"""Which edges grow: those between concepts that were written near each other, or used one after the other."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from itertools import pairwise, product

from nightfold.graph.downscale import Pair, Strength, pair_of
from nightfold.memory.store import Store

# Against the default floor of 0.3: one meeting in a routine session is forgotten that night, and two are not.
_PER_MEETING = 0.2
_MOST_PER_SESSION = 1.0
_PER_USE = 0.4
_USE_WINDOW_SECONDS = 600
_CONCEPTS_PER_PASSAGE = 8  # A list of links says little about any one pair.


def written_together(
    store: Store, path: str, after_line: int, *, promoted: bool, now: float
) -> list[tuple[Pair, Strength]]:
    """Pairs from one passage and the next, so a question's concepts meet those of its answer."""
    concepts = defaultdict(list)
    for position, name in store.index.execute(
        """SELECT position, name FROM notes JOIN passages ON passages.note_id = notes.id
           JOIN mentions ON passage_id = passages.id JOIN concepts ON concepts.id = concept_id
           WHERE path = ? AND line > ? ORDER BY position, is_link DESC, name""",
        (path, after_line),
    ):
        concepts[position].append(name)
    meetings: Counter[Pair] = Counter()
    for position, own in concepts.items():
        here, following = own[:_CONCEPTS_PER_PASSAGE], concepts.get(position + 1, [])[:_CONCEPTS_PER_PASSAGE]
        meetings.update({pair_of(a, b) for a, b in product(here, here + following) if a != b})
    gain = _PER_MEETING * (2 if promoted else 1)
    return [(pair, Strength(min(count * gain, _MOST_PER_SESSION), now)) for pair, count in sorted(meetings.items())]


def used_together(store: Store, after: int) -> tuple[list[tuple[Pair, Strength]], int | None]:
    """Pairs from consecutive reads and look-ups past the row `after`, and the last row seen."""
    uses = store.state.rows("SELECT id, time, concepts FROM concept_uses WHERE id >= ? ORDER BY id", (after,))
    edges = []
    for earlier, later in pairwise(uses):
        if later["time"] - earlier["time"] <= _USE_WINDOW_SECONDS and later["concepts"] != earlier["concepts"]:
            pairs = product(json.loads(earlier["concepts"]), json.loads(later["concepts"]))
            edges += [
                (pair, Strength(_PER_USE, later["time"]))
                for pair in sorted({pair_of(*p) for p in pairs if p[0] != p[1]})
            ]
    return edges, uses[-1]["id"] if uses and uses[-1]["id"] > after else None


def add_strength(store: Store, pair: Pair, added: Strength) -> None:
    if row := store.state.row("SELECT strength, as_of FROM edges WHERE a = ? AND b = ?", pair):
        added = Strength(*row).plus(added, store.settings.edge_half_life_days)
    if added.is_real:
        store.state.execute("INSERT OR REPLACE INTO edges VALUES (?, ?, ?, ?)", (*pair, added.amount, added.as_of))
    else:
        store.state.execute("DELETE FROM edges WHERE a = ? AND b = ?", pair)
