"""The search that comes before every write: which existing note is about this topic?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nightfold.graph.concepts import normalise
from nightfold.memory.database import as_json
from nightfold.memory.embedding.model import Vectors
from nightfold.memory.markdown import frontmatter
from nightfold.memory.markdown.note import DISTILLED, OWN, SESSION_KINDS
from nightfold.memory.markdown.sleep_block import Entry, add_to_block, read_block
from nightfold.memory.store import Store

_SAME_TOPIC = 0.55  # The cosine from which a note may take the statements.
_MOST_STATEMENTS = 12  # Past this a note is no longer short, and the topic gets another.
_CANDIDATES = 12


@dataclass(frozen=True)
class Neighbour:
    path: str
    title: str
    kind: str
    cosine: float


class Homes:
    def __init__(self, store: Store, least_cosine: float) -> None:
        self._store, self._least_cosine = store, least_cosine
        written = f"SELECT passages.id FROM notes JOIN passages ON note_id = notes.id WHERE kind NOT IN {SESSION_KINDS}"
        self._passage_ids = np.array(store.index.column(written), np.int64)

    def related(self, title: str, vector: Vectors | None) -> list[Neighbour]:
        """Notes that are not sessions, best first. One that bears the topic's name comes before all."""
        index = self._store.index
        named = index.rows(
            f"""SELECT path, title, kind FROM names JOIN notes ON id = note_id
                WHERE name = ? AND kind NOT IN {SESSION_KINDS} ORDER BY rank, path""",
            (normalise(title),),
        )
        found = {path: Neighbour(path, name, kind, 1.0) for path, name, kind in named}
        if vector is not None:
            ids, cosines = self._store.passage_vectors.nearest(vector, _CANDIDATES, self._passage_ids)
            for rank, path, name, kind in index.rows(
                """SELECT near.key, notes.path, title, kind FROM json_each(?) near
                   JOIN passages ON passages.id = near.value JOIN notes ON notes.id = note_id ORDER BY near.key""",
                (as_json(ids[cosines >= self._least_cosine].tolist()),),
            ):
                found.setdefault(path, Neighbour(path, name, kind, float(cosines[rank])))
        return list(found.values())

    def may_take(self, note: Neighbour, entries: list[Entry], project: str, already_added: int) -> bool:
        if note.cosine < _SAME_TOPIC or not self._store.vault.exists(note.path):
            return False
        file = self._store.vault.read(note.path)
        matter, block = frontmatter.parse(file.text), read_block(file.text)
        invited = self._store.settings.append_to_own_notes or matter.text("nightfold") == "append"
        if (note.kind == OWN and not invited) or (note.kind == DISTILLED and matter.text("project") != project):
            return False
        if matter.text("expires"):  # The statements would go to the trash with it.
            return False
        if len(block.entries if block else ()) + already_added + len(entries) > _MOST_STATEMENTS:
            return False
        try:
            file.encoding.encode(add_to_block(file.text, entries))
        except ValueError:  # It ends in an open code fence, or its encoding lacks a character.
            return False
        return True

    def link_name(self, note: Neighbour) -> str:
        """The title if a link by that name reaches this note alone, or else its path."""
        is_linkable = not any(sign in note.title for sign in "[]|#^")
        is_unique = self._store.index.value("SELECT count(*) FROM names WHERE name = ?", (normalise(note.title),)) == 1
        return note.title if is_linkable and is_unique else note.path.removesuffix(".md")
