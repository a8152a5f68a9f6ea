"""Finds the sentences of two notes that bear most on each other."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nightfold.consolidation.distil.completeness import stands_alone
from nightfold.consolidation.distil.gate import is_assertion
from nightfold.consolidation.distil.prose import sentences
from nightfold.consolidation.distil.vocabulary import specific_words
from nightfold.consolidation.rem.dreamscape import Dreamscape
from nightfold.memory.embedding.model import Embedder, Vectors
from nightfold.memory.index.terms import look_up
from nightfold.memory.index.words import STOP_WORDS, stem, words_of
from nightfold.memory.linking.profiles import Profile
from nightfold.memory.markdown.sessions import Session, Turn
from nightfold.memory.markdown.sleep_block import Source
from nightfold.memory.markdown.wikilinks import links_in_plain_text, without_brackets
from nightfold.memory.secrets import holds_secret
from nightfold.memory.vault import uri_of

_PASSAGES, _SENTENCES = 6, 12  # From each note of a pair.
_PAIRS_EMBEDDED = 4
_LEAST_WORDS, _MOST_CHARACTERS = 8, 320
_SAME_WORDS, _SAME_MEANING = 0.6, 0.85  # Above either, one sentence only repeats the other.


@dataclass(frozen=True)
class Match:
    first: Source
    second: Source
    strength: float  # From 0 to 1.
    words: tuple[str, ...]  # That both use, rarest first.


@dataclass(frozen=True)
class _Claim:
    source: Source
    words: dict[str, str]  # By stem.
    linked: frozenset[str]  # The stems in its WikiLinks. A link that two claims share is no news.


class Evidence:
    def __init__(self, scape: Dreamscape, embedder: Embedder | None) -> None:
        self._scape, self._profiles, self._embedder = scape, scape.profiles, embedder
        self._claims: dict[int, list[_Claim]] = {}
        self._vectors: dict[str, Vectors] = {}

    def matches(self, one: Profile, other: Profile) -> list[Match]:
        """Strongest first. The two sentences of a match share a word, and say different things."""
        firsts, seconds = self._nearest_claims(one, other), self._nearest_claims(other, one)
        rarity = self._rarity([*firsts, *seconds])
        found = _strongest(filter(None, (_by_words(a, b, rarity) for a in firsts for b in seconds)))[:_PAIRS_EMBEDDED]
        return _strongest(self._by_meaning(self._embedder, match) for match in found) if self._embedder else found

    def _by_meaning(self, embedder: Embedder, match: Match) -> Match:
        for quote in {match.first.quote, match.second.quote} - self._vectors.keys():
            self._vectors[quote] = embedder.embed([without_brackets(quote)])[0]
        cosine = float(self._vectors[match.first.quote] @ self._vectors[match.second.quote])
        return replace(match, strength=(2 * cosine + match.strength) / 3 if cosine < _SAME_MEANING else 0)

    def _nearest_claims(self, note: Profile, other: Profile) -> list[_Claim]:
        if (lines := self._scape.distilled(note)) is not None:
            holding = "SELECT id FROM passages WHERE note_id = ? AND line <= ? ORDER BY line DESC LIMIT 1"
            index = self._profiles.store.index
            passages = dict.fromkeys(index.value(holding, (note.id, line)) for line in sorted(lines)[-2 * _SENTENCES :])
            return [c for passage in passages for c in self._claims_in(note, passage) if c.source.line in lines]
        closeness = (note.vectors @ other.vectors.T).max(axis=1, initial=0)
        claims: list[_Claim] = []
        for row in np.argsort(-closeness, kind="stable")[:_PASSAGES]:
            claims += self._claims_in(note, note.passages[row])
            if len(claims) >= _SENTENCES:
                break
        return claims[:_SENTENCES]

    def _claims_in(self, note: Profile, passage: int) -> list[_Claim]:
        if passage not in self._claims:
            query = "SELECT line, text FROM passages WHERE id = ? AND NOT is_statement"
            turns = [Turn("", text, line=line) for line, text in self._profiles.store.index.rows(query, (passage,))]
            self._claims[passage] = [
                _claim(Source(uri_of(note.path), sentence.line, sentence.quote))
                for sentence in sentences(Session(note.path, "", note.title, tuple(turns)))
                if _is_claim(sentence.quote)
            ]
        return self._claims[passage]

    def _rarity(self, claims: list[_Claim]) -> dict[str, float]:
        words = {key: word for claim in claims for key, word in claim.words.items()}
        ids = np.array([term.id for term in look_up(self._profiles.store.index, list(words.values()))], np.int32)
        return dict(zip(words, self._profiles.rarity(ids).tolist(), strict=True))


def _strongest(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: -match.strength)


def _by_words(a: _Claim, b: _Claim, rarity: dict[str, float]) -> Match | None:
    shared = sorted((a.words.keys() & b.words.keys()) - (a.linked & b.linked), key=lambda key: (-rarity[key], key))
    common, left, right = (sum(rarity[key] for key in keys) for keys in (shared, a.words, b.words))
    if not 0 < common <= _SAME_WORDS * min(left, right):
        return None
    return Match(a.source, b.source, (common**2 / (left * right)) ** 0.25, tuple(a.words[key] for key in shared))


def _is_claim(quote: str) -> bool:
    plain = without_brackets(quote)
    is_whole = len(plain.split()) >= _LEAST_WORDS and len(quote) <= _MOST_CHARACTERS and not plain.endswith(":")
    return is_whole and "://" not in quote and is_assertion(plain) and stands_alone(plain) and not holds_secret(quote)


def _claim(source: Source) -> _Claim:
    links = " ".join(link.raw for link in links_in_plain_text(source.quote))
    return _Claim(source, _content_words(source.quote), frozenset(_content_words(links)))


def _content_words(quote: str) -> dict[str, str]:
    """Two sentences that share "only" or "change" have nothing in common yet."""
    words = (word for word in words_of(without_brackets(quote)) if len(word) > 2 and word not in STOP_WORDS)
    return {stem(word): word for word in words if specific_words(word)}
