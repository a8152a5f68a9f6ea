"""The passages and concepts that have no vector yet."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from nightfold.graph.concepts import spoken
from nightfold.memory.database import Database
from nightfold.memory.embedding.model import Embedder
from nightfold.memory.index.vectors import VectorFile
from nightfold.memory.markdown.wikilinks import without_brackets


def passage_input(context: str, speaker: str, text: str) -> str:
    """What the model is given for a passage."""
    return without_brackets(": ".join(filter(None, [context or speaker, text])))


def model_inputs(file: VectorFile, rows: Sequence[sqlite3.Row]) -> list[str]:
    if file.source == "concepts":
        return [spoken(row["name"]) for row in rows]
    return [passage_input(row["context"], row["speaker"], row["text"]) for row in rows]


def backlog_size(db: Database, file: VectorFile) -> int:
    count: int = db.value(f"SELECT count(*) FROM {file.source} WHERE id > ?", (file.last_id,))
    return count


def embed_next(db: Database, file: VectorFile, embedder: Embedder, count: int) -> int:
    """Embed and store up to `count` rows, so that a stop loses at most that much. Returns how many."""
    generation = db.generation
    rows = db.rows(f"SELECT * FROM {file.source} WHERE id > ? ORDER BY id LIMIT ?", (file.last_id, count))
    if rows:
        vectors = embedder.embed(model_inputs(file, rows))
        with db.transaction():
            if db.generation == generation:  # After a rebuild, these ids belong to other rows.
                file.append([row["id"] for row in rows], vectors)
    return len(rows)
