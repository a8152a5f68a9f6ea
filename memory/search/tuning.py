"""What sleep has fitted to this vault's searches. Every number is a factor, and 1 is as Nightfold ships."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nightfold.memory.embedding.model import Vectors
from nightfold.memory.packing import pack_vector, unit, unpack_vector
from nightfold.memory.store import Store

TUNING = "ranking_tuning"


@dataclass(frozen=True)
class Tuning:
    factors: Mapping[str, float] = field(default_factory=dict)  # On each signal's weight.
    axes: Vectors | None = None  # Orthonormal rows.
    stretches: tuple[float, ...] = ()  # On the query's part along each axis.

    def mapped(self, vector: Vectors | None) -> Vectors | None:
        """Only the query is mapped, so the stored vectors stay as they are."""
        if vector is None or self.axes is None or self.axes.shape[1] != len(vector):
            return vector
        added = ((np.array(self.stretches) - 1) * (self.axes @ vector)) @ self.axes
        return unit((vector + added).astype(np.float32))

    def stored(self) -> dict[str, Any]:
        axes = None if self.axes is None else pack_vector(self.axes)
        return {"factors": dict(self.factors), "axes": axes, "stretches": list(self.stretches)}


def tuning_key(store: Store, profile: str) -> str:
    return f"{profile} {store.settings.model}"


def as_tuning(stored: dict[str, Any] | None) -> Tuning:
    if not stored:
        return Tuning()
    axes = unpack_vector(stored["axes"]).reshape(len(stored["stretches"]), -1) if stored["axes"] else None
    return Tuning(stored["factors"], axes, tuple(stored["stretches"]))
