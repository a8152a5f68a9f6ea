"""The items of a sweep, named by their content, and how they are grouped into chunks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Container, Iterable
from dataclasses import dataclass

from nightfold.consolidation.sweeps.job import JSON

_CHUNK_BYTES = 1_000_000  # Half of what one Temporal payload may hold.


@dataclass(frozen=True)
class Item:
    label: str  # The caller's name for it, such as a URI.
    content: JSON
    digest: str  # Of the content, so that a changed item is a new one.
    size: int


Chunk = list[Item]


def make_item(label: str, content: JSON) -> Item:
    data = json.dumps(content, sort_keys=True)
    return Item(label, json.loads(data), hashlib.sha256(data.encode()).hexdigest()[:32], len(data))


def into_chunks(items: Iterable[Item], most: int, suspects: Container[str] = ()) -> list[Chunk]:
    """Items that have failed before go last and alone, so that one that kills its process takes no other with it."""
    chunks: list[Chunk] = []
    alone, size = [], 0
    for item in items:
        if item.digest in suspects:
            alone.append([item])
            continue
        if not chunks or len(chunks[-1]) >= most or size + item.size > _CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(item)
        size += item.size
    return chunks + alone
