"""Sends notes past their `expires` to the trash, and drops logs and working records older than `keep_days`."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta

from nightfold.consolidation.changes import Changes, NoteChange
from nightfold.consolidation.journalling.retention import EXPIRED_SEEN, drop_old_records
from nightfold.consolidation.learning.pinning import is_pinned
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.survey import survey
from nightfold.memory.markdown import frontmatter
from nightfold.memory.recovery.steady_clock import steady_time
from nightfold.memory.times import parse_time
from nightfold.memory.vault import NoteFile, uri_of
from nightfold.memory.wording import clipped, counted, listed

_DATE, _TIME = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:.+")
_NEVER = ("", "never", "null", "~", "false", "no")


def temporal_pruning(night: Night) -> Outcome:
    if not night.reaches_slow_wave:
        return Outcome(f"a {night.report.depth} sleep prunes no notes or records", skipped=True)
    changes, warnings, now = Changes(), list[str](), steady_time(night.store, night.now)
    if now != night.now:
        warnings.append(f"The date has jumped from {now:%Y-%m-%d}, so nothing newly expires until it has held a week.")
    written_tonight = {change.path for change in night.changes.notes}
    for path, value in survey(night, "expires", _expires).items():
        if (is_past := _is_past(value, now)) is None:
            warnings.append(
                f"{uri_of(path)} stays: `expires: {value}` is no date like 2031-03-04 or 2031-03-04T09:15Z."
            )
        # One that was brought back stays until it is given another date.
        elif is_past and night.learned(EXPIRED_SEEN, path) != value and path not in written_tonight:
            changes.notes.append(replace(NoteChange.of(night.store, path), trash=True))
            changes.learned[EXPIRED_SEEN, path] = value
    done = []
    if changes.notes:
        names = clipped(listed([uri_of(change.path) for change in changes.notes]), 2_000)
        done.append(f"sent {counted(len(changes.notes), 'expired note')} to the trash: {names}")
    if not night.report.dry_run and (dropped := drop_old_records(night.store, now)):
        done.append(f"dropped {counted(dropped, 'old record')}")
    summary = "; ".join(done) or "nothing has expired"
    return Outcome(summary, changes, {"warnings": night.report.warnings + warnings}, skipped=not done)


def _expires(file: NoteFile) -> str | None:
    """As it is written. None for a note that is meant to stay."""
    value = str(frontmatter.parse(file.text).fields.get("expires", "")).strip()
    return None if value.lower() in _NEVER or is_pinned(file.text) else clipped(value, 80)


def _is_past(value: str, now: datetime) -> bool | None:
    """None for a bad value. A date holds for the whole of its day."""
    if not (_DATE.fullmatch(value) or _TIME.fullmatch(value)) or not (when := parse_time(value)):
        return None
    return now - when >= timedelta(days=1 if _DATE.fullmatch(value) else 0)
