"""Asks the NLI model about pairs of sentences, as a sweep."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nightfold.consolidation.sweeps.job import JSON, Job
from nightfold.consolidation.sweeps.models import Models
from nightfold.memory.embedding.loader import NO_MODEL
from nightfold.memory.embedding.model import Pair
from nightfold.memory.errors import ModelUnavailable

if TYPE_CHECKING:
    from nightfold.consolidation.night import Night

_LABEL_CHARACTERS = 60
_SWITCHED_OFF = "the nli_model setting is none"


class Judgement(NamedTuple):
    entails: float
    neutral: float
    contradicts: float


_UNDECIDED = Judgement(0.0, 1.0, 0.0)


def _infer(models: Models, pairs: list[JSON]) -> list[JSON]:
    if not (nli := models.nli):
        raise ModelUnavailable(models.nli_failure or _SWITCHED_OFF)
    return [[round(share, 4) for share in row] for row in nli.judge([(a, b) for a, b in pairs]).tolist()]


INFERENCE = Job("inference", _infer, chunk=8, needs_model=True)


def has_judge(night: Night) -> bool:
    return night.store.settings.nli_model not in ("", NO_MODEL)


def judge(night: Night, pairs: Sequence[Pair]) -> list[Judgement] | None:
    """One for each premise and hypothesis, or None if the model is off or failing. A parked pair is neutral."""
    if not pairs:
        return []
    if not has_judge(night):
        return None
    items = {f"Pair {n} (“{a[:_LABEL_CHARACTERS]}”)": [a, b] for n, (a, b) in enumerate(pairs, 1)}
    swept = night.sweep(INFERENCE, items, "Comparing facts")
    if swept.problems:
        night.report.warnings += [problem for problem in swept.problems if problem not in night.report.warnings]
        return None
    return [Judgement(*swept.results.get(label, _UNDECIDED)) for label in items]


def why_unjudged(night: Night) -> str:
    """The reason for which `judge` gave None."""
    if not has_judge(night):
        return _SWITCHED_OFF
    return night.models.nli_failure or "the NLI model failed"
