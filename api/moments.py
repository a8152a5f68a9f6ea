"""Times as people type them in arguments."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from nightfold.memory.errors import InvalidInput
from nightfold.memory.times import parse_time

_AGO = re.compile(r"(\d{1,5})\s*([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(r"(\d{1,5}(?:\.\d+)?)([mhdw])")
_TIMESPAN = re.compile(r"(?:(\d{1,5})\.)?(\d{1,5}):(\d\d)(?::(\d\d)(?:\.\d{1,7})?)?")


def parse_moment(text: str | None, now: datetime, *, end_of_day: bool = False) -> datetime | None:
    """An ISO date or time, or an age such as `36h` or `7d`."""
    if not text or not (text := text.strip()):
        return None
    if ago := _AGO.fullmatch(text):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if not (when := parse_time(text)):
        raise InvalidInput(f"{text!r} is not a time. Give 2026-03-02, 2026-03-02T09:15, or an age such as 36h or 7d.")
    return when.replace(hour=23, minute=59, second=59) if end_of_day and len(text) <= len("2026-03-02") else when


def parse_timespan(text: str | None) -> timedelta | None:
    """`[days.]hh:mm:ss`, a number of days, or an age such as `36h`."""
    if not text or not (text := text.strip()):
        return None
    if ago := _AGO.fullmatch(text + "d" if text.isdecimal() else text):
        return timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if text.startswith("-"):
        raise InvalidInput(f"A timespan cannot be negative. It counts back from now, so give {text[1:]!r}.")
    if not (span := _TIMESPAN.fullmatch(text)):
        raise InvalidInput(f"{text!r} is not a timespan. Give [days.]hh:mm:ss, such as 1.00:00:00 for a day, or 36h.")
    days, hours, minutes, seconds = (int(part or 0) for part in span.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)


def parse_duration(text: str) -> timedelta:
    """A bare number is refused, since minutes and hours are as likely to be meant."""
    if not re.fullmatch(rf"(?:{_SPAN.pattern})+", written := "".join(text.lower().split())):
        raise InvalidInput(f"{text!r} is not a duration. Give a number and a unit, such as 30m, 2h, 1h30m or 1d.")
    return sum((timedelta(**{_UNITS[unit]: float(count)}) for count, unit in _SPAN.findall(written)), timedelta())
