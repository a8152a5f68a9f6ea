"""The DREAMING handoff within which the scheduler's study runs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nightfold.consolidation.manager import requests
from nightfold.consolidation.manager.board import read_status
from nightfold.consolidation.manager.gpu import grant_card
from nightfold.memory.errors import Conflict
from nightfold.memory.progress import Paused, Progress
from nightfold.memory.store import Store

TASK = "study"
_ID = requests.TASK_HANDOFF + TASK
_GRANT_SECONDS = 10.0


@contextmanager
def handoff(store: Store, progress: Progress) -> Iterator[tuple[str | None, Progress]]:
    """Gives the card to use, if any, and a progress callback that keeps the handoff or else raises Paused.

    A study that someone started by hand has no handoff and no card.
    """
    if read_status(store).current_task != TASK:
        yield None, progress
        return
    renewed = 0.0

    def renewing(activity: str, done: int, total: int) -> None:
        nonlocal renewed
        progress(activity, done, total)
        if read_status(store).handoff_id != _ID:
            raise Paused(f"The handoff was lost at: {activity} {done}/{total}")
        if time.monotonic() - renewed >= store.settings.handoff_seconds / 4:
            renewed = _ask(store)

    try:
        renewed = _ask(store)
        requests.wait_until(store, lambda board: board.place.state != "asleep" or not board.handoff_id, _GRANT_SECONDS)
        renewing("Asking for the handoff", 0, 1)
        yield grant_card(store, _ID), renewing
    finally:
        requests.withdraw(store, _ID)
        with suppress(Conflict):  # It was never granted, or has ended.
            requests.return_gpu(store, _ID)


def _ask(store: Store) -> float:
    try:
        requests.ask_for_gpu(store, _ID)
    except Conflict as error:  # The server is waking or distracted, or another job asked first.
        raise Paused(str(error)) from error
    return time.monotonic()
