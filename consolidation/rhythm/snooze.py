"""Putting off automatic sleep, and the debt that it leaves."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from nightfold.consolidation.marks import RHYTHM
from nightfold.memory.errors import InvalidInput
from nightfold.memory.store import Store

_HOUR = timedelta(hours=1)  # Each one snoozed is a debt of one session.
_LONGEST = timedelta(days=7)


def snooze(store: Store, span: timedelta) -> None:
    """From now, in place of any snooze that is running."""
    if not timedelta(0) < span <= _LONGEST:
        raise InvalidInput(
            "A snooze lasts more than 0m and at most 7d. To stop automatic sleep, set auto_sleep = false."
        )
    _set(store, span)


def cancel_snooze(store: Store) -> None:
    _set(store, timedelta(0))


def _set(store: Store, span: timedelta) -> None:
    with store.state.transaction():
        now = store.clock()
        unused = (snoozed_until(store, now) or now) - now
        store.state.learn(RHYTHM, "debt", max(debt(store) - unused / _HOUR, 0) + span / _HOUR)
        store.state.learn(RHYTHM, "snooze", [now.timestamp(), (now + span).timestamp()] if span else None)


def snoozed_until(store: Store, now: datetime) -> datetime | None:
    if not (stored := store.state.learned(RHYTHM, "snooze")):
        return None
    start, end = (datetime.fromtimestamp(time, UTC) for time in stored)
    # A clock that is set far back ends the snooze, which it would otherwise stretch.
    return end if start - _HOUR <= now < end else None


def debt(store: Store) -> float:
    return float(store.state.learned(RHYTHM, "debt") or 0)
