"""Keeps the marks on replaced sentences, and strikes through or revives the statements that rest on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from nightfold.consolidation.changes import Changes, NoteChange
from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.replacing.said import Said
from nightfold.memory.database import as_json
from nightfold.memory.files import decode
from nightfold.memory.markdown.note import AGENT
from nightfold.memory.markdown.revisions import Revision
from nightfold.memory.markdown.sleep_block import Entry, Source, read_block
from nightfold.memory.search.superseded import REPLACED, Mark, Marks, latest
from nightfold.memory.store import Store
from nightfold.memory.times import iso, parse_time
from nightfold.memory.vault import path_of, uri_of

_PASSAGE_AT = """SELECT position, coalesce(time, modified) FROM notes JOIN passages ON note_id = notes.id
                 WHERE path = ? AND line <= ? ORDER BY line DESC, instr(text, ?) > 0 DESC LIMIT 1"""


def mark_for(old: Said, new: Said) -> Mark:
    def place(said: Said) -> dict[str, Any]:
        return {"quote": said.quote, "position": None if said.kind == AGENT else said.position}

    return {**place(old), "until": iso(new.when), "by": {**place(new), "uri": uri_of(new.path)}}


class History:
    """Gathers its changes in `changes`."""

    def __init__(self, store: Store, marks: Marks, changes: Changes) -> None:
        self._store, self._marks, self._changes = store, marks, changes
        self.touched: set[str] = set()  # Paths whose marks have changed.

    def find(self, path: str, position: int | None, quote: str) -> Mark | None:
        words = quote.split()
        own = (mark for mark in self._marks.get(path, ()) if mark["position"] in (None, position))
        return next((mark for mark in own if mark["quote"].split() == words), None)

    def add(self, path: str, mark: Mark) -> None:
        if not self.find(path, mark["position"], mark["quote"]):
            self._set(path, [*self._marks.get(path, ()), mark])

    def drop_orphans(self) -> None:
        """A fact stands again once the session that replaced it is deleted."""
        for path, marks in list(self._marks.items()):
            if (kept := [mark for mark in marks if self._exists(mark["by"]["uri"])]) != marks:
                self._set(path, kept)

    def _exists(self, uri: str) -> bool:
        return self._store.vault.exists(path_of(uri))

    def _set(self, path: str, marks: list[Mark]) -> None:
        self._marks[path] = marks
        self._changes.learned[REPLACED, path] = marks or None
        self.touched.add(path)

    def citing_notes(self) -> list[str]:
        """Those with a statement that cites a path whose marks have changed."""
        return self._store.index.column(
            """SELECT DISTINCT notes.path FROM citations JOIN passages ON passages.id = passage_id
               JOIN notes ON notes.id = note_id WHERE citations.path IN (SELECT value FROM json_each(?)) ORDER BY 1""",
            (as_json(sorted(self.touched)),),
        )

    def revise(self, path: str, added: Iterable[Entry] = (), allow: Callable[[Revision], bool] = bool) -> int:
        """Brings a note's statements, and those about to be added to it, in line with the marks. Returns how many."""
        if not self._marks:
            return 0
        block = read_block(decode(self._store.vault.read_bytes(path) or b"")[0])
        entries = {entry.text: entry for entry in block.entries} if block else {}
        sources = {text: entry.sources for text, entry in entries.items()}
        for entry in added:
            sources[entry.text] = (*sources.get(entry.text, ()), *entry.sources)
            entries.setdefault(entry.text, entry)
        revisions = [r for text, entry in entries.items() for r in self._revisions(entry, sources[text]) if allow(r)]
        if revisions:
            note_change(self._store, self._changes, path).revisions += revisions
        return len(revisions)

    def _revisions(self, entry: Entry, sources: Iterable[Source]) -> Iterator[Revision]:
        """A statement is retired when a source of it was replaced, and it has not been said again since."""
        replaced, last_said, came_back = list[Mark](), 0.0, False
        for source in sources:
            place = self._store.index.row(_PASSAGE_AT, (path_of(source.uri), source.line, source.quote))
            if place and (mark := self.find(path_of(source.uri), place[0], source.quote)):
                replaced.append(mark)
                came_back |= fingerprint(latest(self._marks, mark)["by"]["quote"]) == fingerprint(source.quote)
            elif place:
                last_said = max(last_said, place[1])
        last = max(replaced, key=lambda mark: mark["until"], default=None)
        if last and (until := parse_time(last["until"])):
            stands = came_back or last_said > until.timestamp()
            if stands == entry.is_retired:
                yield Revision(entry.text, "revive" if stands else "retire", last["by"]["uri"], until)
        elif entry.successor and not self._exists(entry.successor):
            yield Revision(entry.text, "revive", entry.successor, entry.until)


def note_change(store: Store, changes: Changes, path: str) -> NoteChange:
    """The one among `changes` for this note, which is started if need be."""
    if not (change := next((change for change in changes.notes if change.path == path), None)):
        changes.notes.append(change := NoteChange.of(store, path))
    return change
