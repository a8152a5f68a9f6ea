"""What the pages call a concept."""

from __future__ import annotations

from nightfold.memory.concepts.concept_graph import ConceptGraph
from nightfold.memory.store import Store

_NOTE = "SELECT id, title FROM names JOIN notes ON id = note_id WHERE name = ? ORDER BY rank, path LIMIT 1"


def note_called(store: Store, name: str) -> tuple[int, str] | None:
    """Its id and title."""
    return next(((id_, title) for id_, title in store.index.rows(_NOTE, (name,))), None)


def label_of(store: Store, graph: ConceptGraph, concept: str) -> str:
    """As it was written, but a note's path loses its folders, and a note that nothing links has its title."""
    spelling, note = graph.spelling(concept), note_called(store, concept)
    if note and concept not in graph:
        return note[1]
    return spelling.rstrip("/").rpartition("/")[2] if note and "/" not in note[1] else spelling
