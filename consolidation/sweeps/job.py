"""A computation that needs no vault, and so can be done in chunks, here or on a worker."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from nightfold.consolidation.sweeps.models import Models
from nightfold.memory.errors import ModelUnavailable

JSON = Any
_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Job:
    """`compute` is pure and gives one result an item. It raises ModelUnavailable if it cannot do without a model."""

    name: str
    compute: Callable[[Models, list[JSON]], list[JSON]]
    chunk: int = 32  # The most items that are computed, and checkpointed, together.
    needs_model: bool = False  # It goes to the GPU workers, where there are any.


class Answer(NamedTuple):
    result: JSON = None
    error: str = ""


def compute_chunk(job: Job, models: Models, items: list[JSON]) -> list[Answer]:
    """A chunk that fails is halved until the item at fault stands alone. An outage is raised: no item is at fault."""
    try:
        results = json.loads(json.dumps(job.compute(models, items)))  # As a checkpoint or a worker would give them.
        return [Answer(result) for _, result in zip(items, results, strict=True)]
    except ModelUnavailable:
        models.reset()
        raise
    except Exception as error:
        if len(items) == 1:
            models.check()
            return [Answer(error=(" ".join(str(error).split()) or type(error).__name__)[:_ERROR_CHARACTERS])]
    half = len(items) // 2
    return compute_chunk(job, models, items[:half]) + compute_chunk(job, models, items[half:])
