"""The sentences of sessions and agents' notes, and how to find those on one subject. Sleep's own are left out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from nightfold.consolidation.distil.prose import sentences
from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.replacing.claims import Claim, listed, read_claim
from nightfold.memory.files import decode
from nightfold.memory.index.terms import look_up
from nightfold.memory.index.words import query_words
from nightfold.memory.markdown import frontmatter
from nightfold.memory.markdown.note import AGENT, SESSION_KINDS
from nightfold.memory.markdown.sessions import TRANSCRIPT, Session, Turn
from nightfold.memory.markdown.sleep_block import Source
from nightfold.memory.secrets import holds_secret
from nightfold.memory.store import Store
from nightfold.memory.times import from_timestamp
from nightfold.memory.vault import uri_of

KINDS = (*SESSION_KINDS, AGENT)
_NEAREST = 24  # Passages.
_BANDS = (_NEAREST, 500)  # Passages with a phrase's rarest word: up to these it is rare, or else fairly common.
_PASSAGE = """SELECT path, kind, position, line, speaker, coalesce(time, modified), modified, text
              FROM passages JOIN notes ON notes.id = note_id WHERE passages.id = ?"""


@dataclass(frozen=True)
class Said:
    path: str
    kind: str
    position: int  # Of its passage in the note.
    line: int
    quote: str
    time: float
    modified: float
    claim: Claim | None

    @property
    def key(self) -> str:
        return fingerprint(f"{self.time} {self.position} {self.quote}")

    @property
    def source(self) -> Source:
        return Source(uri_of(self.path), self.line, self.quote)

    @property
    def when(self) -> datetime:
        return from_timestamp(self.time)

    def precedes(self, other: Said) -> bool:
        """False where the order is unknown. A sentence in an agent's note may date from any of its edits."""
        if self.path == other.path:
            return self.kind != AGENT and (self.time, self.position) < (other.time, other.position)
        latest = max(self.time, int(self.modified)) if self.kind == AGENT else self.time
        if latest == other.time:  # Times are kept to the second, and a transcript's file says nothing of its turns.
            return TRANSCRIPT not in (self.kind, other.kind) and self.modified < other.modified
        return latest < other.time


class Sayings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[int, list[Said]] = {}
        self._matches: dict[str, list[int]] = {}
        self._projects: dict[str, str] = {}

    def passages_of(self, path: str, start: int) -> list[tuple[int, int]]:
        """Their ids and positions."""
        query = """SELECT passages.id, position FROM notes JOIN passages ON note_id = notes.id
                   WHERE path = ? AND position >= ? AND NOT is_statement ORDER BY position"""
        return [(passage, position) for passage, position in self._store.index.rows(query, (path, start))]

    def in_passage(self, passage: int) -> list[Said]:
        if passage not in self._read:
            self._read[passage] = [
                Said(path, kind, position, said.line, said.quote, time, modified, read_claim(said.quote, speaker))
                for path, kind, position, line, speaker, time, modified, text in self._store.index.rows(
                    _PASSAGE, (passage,)
                )
                for said in sentences(Session(path, kind, "", (Turn(speaker, text, line=line),)))
            ]
        return self._read[passage]

    def near(self, claim: Claim) -> Iterator[Said]:
        """From the passages that best match its subject or one of its phrases."""
        subject = [word for word in claim.subject.words if word.lower() not in listed("attributes")]
        groups = [subject, *(slot.words for slot in claim.slots), sorted(claim.given_up)]
        if claim.clause.startswith("I "):  # The speaker is no word of the passage.
            groups[:1] = [["I", verb] for verb in (claim.verb, "live", "move")]
        return self.matching([" ".join(words) for words in groups])

    def matching(self, phrases: Sequence[str]) -> Iterator[Said]:
        """From the passages that have all the words of any phrase."""
        groups = (look_up(self._store.index, query_words(phrase)) for phrase in phrases)
        bands: dict[int, list[str]] = {}
        for terms in (terms for terms in groups if terms and all(term.id for term in terms)):
            band = bisect_left(_BANDS, min(term.passages for term in terms))
            bands.setdefault(band, []).append(f"({' '.join(str(term.id) for term in terms)})")
        # Asked apart, the many passages with a common phrase are ranked once, and not again for each sentence.
        passages = [passage for band in sorted(bands) for passage in self._best(" OR ".join(bands[band]))]
        return (said for passage in dict.fromkeys(passages) for said in self.in_passage(passage))

    def _best(self, match: str) -> list[int]:
        if match not in self._matches:
            self._matches[match] = self._store.index.column(
                f"""SELECT passages.id FROM passage_terms CROSS JOIN passages ON passages.id = passage_terms.rowid
                    CROSS JOIN notes ON notes.id = note_id
                    WHERE passage_terms MATCH ? AND NOT is_statement AND kind IN {KINDS}
                    ORDER BY bm25(passage_terms), time DESC, path LIMIT ?""",
                (f"terms: ({match})", _NEAREST),
            )
        return self._matches[match]

    def may_compare(self, first: Said, second: Said) -> bool:
        """Each project has its own "the cache"."""
        projects = {self._project(first.path), self._project(second.path)} - {""}
        return len(projects) < 2 and not holds_secret(first.quote) and not holds_secret(second.quote)

    def _project(self, path: str) -> str:
        if path not in self._projects:
            text = decode(self._store.vault.read_bytes(path) or b"")[0]
            self._projects[path] = frontmatter.parse(text).text("project")
        return self._projects[path]
