"""Times as Nightfold reads and writes them: always aware, always UTC."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

Clock = Callable[[], datetime]
HOUR_SECONDS, DAY_SECONDS = 3_600, 86_400

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def from_timestamp(seconds: float) -> datetime:
    """For the date of a note, which may be before 1970: `datetime.fromtimestamp` refuses those on Windows."""
    return _EPOCH + timedelta(seconds=seconds)


def local(when: datetime) -> datetime:
    """In the machine's zone, or as it is where the system has no rules for that year, as on Windows before 1970."""
    try:
        return when.astimezone()
    except (OSError, OverflowError, ValueError):
        return when


def parse_time(text: str) -> datetime | None:
    """An ISO 8601 date or time, with or without a trailing `UTC`. No zone means UTC."""
    try:
        when = datetime.fromisoformat(text.strip().removesuffix("UTC").strip())
        return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def iso(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def json_fields(record: Any) -> dict[str, Any]:
    """Those of a dataclass, with its times as text."""
    return {key: iso(value) if isinstance(value, datetime) else value for key, value in asdict(record).items()}


def stamp(when: datetime) -> str:
    """The form used in the text of sessions."""
    return when.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
