"""How a task ended, as the result and the detail that the history keeps."""

from __future__ import annotations

from collections.abc import Callable

from nightfold.consolidation.tasks.task import Skipped
from nightfold.memory.errors import NightfoldError
from nightfold.memory.progress import Paused

_DETAIL_CHARACTERS = 500


def describe(error: Exception) -> str:
    cause = str(error) if isinstance(error, NightfoldError) else f"{type(error).__name__}: {error}"
    return " ".join(cause.split())[:_DETAIL_CHARACTERS]


def attempt(work: Callable[[], str | None]) -> tuple[str, str]:
    try:
        detail = work()
    except Skipped as why:
        return "skipped", str(why)[:_DETAIL_CHARACTERS]
    except Paused as where:
        return "paused", str(where)
    except Exception as error:  # The other tasks go on.
        return "failed", describe(error)
    return ("skipped", "") if detail is None else ("done", str(detail)[:_DETAIL_CHARACTERS])
