"""The searches that led to a read, less those that the gate keeps for judging."""

from __future__ import annotations

from dataclasses import dataclass

from nightfold.consolidation.proof.probes import judges
from nightfold.memory.search.query import MAX_QUERY_CHARACTERS
from nightfold.memory.store import Store

_MOST_ROWS = 2_000


@dataclass(frozen=True)
class PastSearch:
    query: str
    notes: tuple[int, ...]  # The ids of those that were read after it.
    time: float


def training_searches(store: Store) -> list[PastSearch]:
    """The newest first. Pinned probes judge too, so their queries are left out."""
    read: dict[str, list[tuple[int, float]]] = {}
    recent = """SELECT query, path, time FROM useful_searches WHERE query NOT IN (SELECT query FROM pinned_probes)
                ORDER BY time DESC, query, path LIMIT ?"""
    for query, path, time in store.state.rows(recent, (_MOST_ROWS,)):
        trains = query.strip() and len(query) <= MAX_QUERY_CHARACTERS and not judges(query)
        if trains and (note_id := store.index.value("SELECT id FROM notes WHERE path = ?", (path,))):
            read.setdefault(query, []).append((note_id, time))
    return [PastSearch(query, tuple(note for note, _ in reads), reads[0][1]) for query, reads in read.items()]
