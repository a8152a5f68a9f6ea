"""A backlog of passages, embedded by workers. The vector files are its cursor, so it needs no checkpoints."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from nightfold.consolidation.sweeps.items import into_chunks, make_item
from nightfold.consolidation.sweeps.job import JSON, Job
from nightfold.consolidation.sweeps.models import Models
from nightfold.consolidation.sweeps.workers import Workers
from nightfold.memory.embedding.loader import NO_MODEL
from nightfold.memory.embedding.model import Vectors
from nightfold.memory.errors import ModelUnavailable
from nightfold.memory.index.backlog import embed_next
from nightfold.memory.store import Store


def _embed(models: Models, texts: list[JSON]) -> list[JSON]:
    """In half precision, as the vector files hold them."""
    return [base64.b64encode(row.tobytes()).decode() for row in models.need_embedder().embed(texts).astype("<f2")]


EMBEDDING = Job("embedding", _embed, chunk=256, needs_model=True)


class _RemoteEmbedder:
    def __init__(self, name: str, workers: Workers) -> None:
        self.name, self._workers = name, workers

    def embed(self, texts: Sequence[str]) -> Vectors:
        chunks = into_chunks((make_item("", text) for text in texts), EMBEDDING.chunk)
        done = dict(self._workers.compute(EMBEDDING, chunks))
        rows = [answer.result for place in sorted(done) for answer in done[place] if not answer.error]
        if len(rows) < len(texts):
            raise ModelUnavailable("the workers did not embed every text")
        return np.array([np.frombuffer(base64.b64decode(row), "<f2") for row in rows], np.float32)


def embed_on_workers(store: Store, workers: Workers, advance: Callable[[int], None]) -> None:
    """Stops at the first rows that the workers do not deliver."""
    if store.settings.model in ("", NO_MODEL):
        return
    embedder, rows = _RemoteEmbedder(store.settings.model, workers), EMBEDDING.chunk * store.settings.sweep_concurrency
    with suppress(ModelUnavailable):
        for file in (store.passage_vectors, store.concept_vectors):
            while count := embed_next(store.index, file, embedder, rows):
                advance(count)
