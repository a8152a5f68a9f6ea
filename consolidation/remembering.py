"""An embedder that embeds each text once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nightfold.memory.embedding.model import Embedder, Vectors


class RememberingEmbedder:
    def __init__(self, embedder: Embedder, known: dict[str, Vectors]) -> None:
        self.name = embedder.name
        self._embedder, self._known = embedder, known

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts]) if texts else self._embedder.embed(texts)
