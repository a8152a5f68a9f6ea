"""The notes that a run changed: its statements from the report, and the diffs from the journal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice

from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.report import Kept, Report
from nightfold.consolidation.review.inbox import notes_changed
from nightfold.memory.errors import NightfoldError
from nightfold.memory.files import decode
from nightfold.memory.sleep_block import Source, read_block
from nightfold.memory.store import Store
from nightfold.memory.vault import path_of


@dataclass(frozen=True)
class Line:
    kept: Kept
    sources: Sequence[Source]  # One for each line that is cited.
    fate: str  # What has become of it since, if its note no longer holds it to be true.


@dataclass(frozen=True)
class ChangedNote:
    uri: str
    title: str
    action: str
    statements: Sequence[Line]
    diff: str
    exists: bool


def changed_uris(store: Store, run: Report) -> list[str]:
    """Notes with statements come first. The journal adds those that were only revised, or trashed."""
    return [*dict.fromkeys([*(note.uri for note in run.notes), *notes_changed(store, run.run_id), *run.trashed])]


def changed_note(store: Store, run: Report, uri: str, *, with_diff: bool = True) -> ChangedNote:
    path, reported = path_of(uri), [note for note in run.notes if note.uri == uri]
    row = store.state.row("SELECT before, after FROM journal_notes WHERE run_id = ? AND path = ?", (run.run_id, path))
    if uri in run.trashed or (row and row["after"] is None):
        action = "moved to the trash"
    elif (row and row["before"] is None) or any(note.action == "created" for note in reported):
        action = "new note"
    else:
        action = "updated"
    fates = _fates(store, path) if row and run.status != "undone" else None
    statements = [_line(kept, fates) for note in reported for kept in note.statements]
    diff = _diff(row["before"], row["after"]) if row and with_diff else ""
    return ChangedNote(uri, reported[0].title if reported else "", action, statements, diff, store.vault.holds(path))


def _line(kept: Kept, fates: dict[str, str] | None) -> Line:
    places = {(source.uri, source.line): source for source in kept.sources}
    fate = "" if fates is None else fates.get(fingerprint(kept.text), "no longer in the note")
    return Line(kept, [*places.values()], fate)


def _fates(store: Store, path: str) -> dict[str, str]:
    try:
        block = read_block(store.vault.read(path).text)
    except (NightfoldError, OSError):
        return {}
    return {fingerprint(entry.text): "replaced" if entry.is_retired else "" for entry in block.entries} if block else {}


def _diff(before: bytes | None, after: bytes | None) -> str:
    old, new = (decode(version or b"")[0].splitlines() for version in (before, after))
    return "\n".join(islice(unified_diff(old, new, n=2, lineterm=""), 2, None))  # Past the two file names.
