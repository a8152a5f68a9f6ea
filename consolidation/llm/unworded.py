"""The statements that are due a rewrite: tonight's, and those that an outage or the cap left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.night import Night
from nightfold.memory.filing.lookup import title_at
from nightfold.memory.markdown.sleep_block import Entry, read_block
from nightfold.memory.vault import path_of, uri_of

UNWORDED = "rewording_seen"  # By fingerprint. Undo leaves it, so that a rewrite that was undone is not made again.


@dataclass(frozen=True)
class Unworded:
    path: str
    title: str
    entry: Entry
    setbacks: int = 0

    @property
    def key(self) -> str:
        return fingerprint(self.entry.text)

    def stored(self) -> dict[str, Any]:
        return {"uri": uri_of(self.path), "setbacks": self.setbacks}  # As a URI, it follows a note that moves.


def unworded(night: Night) -> tuple[list[Unworded], list[str]]:
    """Those that no earlier cycle took on, and the keys of waiting ones that no longer need a rewrite."""
    taken = {key for topic, key in night.changes.learned if topic == UNWORDED}
    waiting = {key: value for key, value in night.all_learned(UNWORDED).items() if key not in taken}
    found = {item.key: item for item in (*_tonight(night), *_in_notes(night, waiting))}
    # Another step's revision finds its statement by the words.
    revised = {fingerprint(revision.text) for note in night.changes.notes for revision in note.revisions}
    due = {key: item for key, item in found.items() if key not in taken and key not in revised}
    return sorted(due.values(), key=lambda item: item.setbacks), [key for key in waiting if key not in due]


def _tonight(night: Night) -> Iterator[Unworded]:
    new = {fingerprint(kept.text) for note in night.report.notes for kept in note.statements if kept.is_new}
    for note in night.changes.notes:
        yield from (Unworded(note.path, note.title, e) for e in note.entries if fingerprint(e.text) in new)


def _in_notes(night: Night, waiting: dict[str, Any]) -> Iterator[Unworded]:
    """One that a person has reworded since has another fingerprint, and is left alone."""
    store = night.store
    for path in sorted({path_of(value["uri"]) for value in waiting.values()}):
        night.pulse()
        title = title_at(store, path)
        block = read_block(store.vault.read(path).text) if store.vault.holds(path) else None
        for entry in block.entries if block else ():
            if (key := fingerprint(entry.text)) in waiting and entry.sources and not (entry.is_retired or entry.flag):
                yield Unworded(path, title, entry, waiting[key]["setbacks"])
