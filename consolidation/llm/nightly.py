"""The LLM as a sleep's step uses it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nightfold.consolidation.llm.client import Llm
from nightfold.consolidation.llm.meter import tokens_of_run
from nightfold.consolidation.night import Night


@contextmanager
def night_llm(night: Night) -> Iterator[Llm]:
    """It can be paused, and the report shows what the whole run has spent, even if the step then fails."""
    try:
        yield Llm(night.store, night.pulse, night.report.run_id)
    finally:
        night.report.llm_tokens = tokens_of_run(night.store, night.report.run_id)
