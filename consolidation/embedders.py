"""What a sleep wraps an embedder in: one wrapper can be paused, and one embeds each text once."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from nightfold.memory.embedding.model import Embedder, Vectors

_BATCH_CHARACTERS = 2_500  # About a tenth of a second on one core.


class PausableEmbedder:
    """Calls `pulse` between small batches, so that a long list can be stopped in the middle."""

    def __init__(self, embedder: Embedder, pulse: Callable[[], None]) -> None:
        self.name = embedder.name
        self._embedder, self._pulse = embedder, pulse

    def embed(self, texts: Sequence[str]) -> Vectors:
        batches, size = [list[int]()], 0
        # Texts of a like length go together, so that little is spent on padding.
        for row in sorted(range(len(texts)), key=lambda row: len(texts[row])):
            if size > _BATCH_CHARACTERS:
                batches, size = [*batches, []], 0
            batches[-1].append(row)
            size += len(texts[row]) + 10
        parts = []
        for batch in batches:
            self._pulse()
            parts.append(self._embedder.embed([texts[row] for row in batch]))
        return np.vstack(parts)[np.argsort([row for batch in batches for row in batch])]


class RememberingEmbedder:
    """Looks each text up in `known`, and adds those that it lacks."""

    def __init__(self, embedder: Embedder, known: dict[str, Vectors]) -> None:
        self.name = embedder.name
        self._embedder, self._known = embedder, known

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts]) if texts else self._embedder.embed(texts)
