"""Titles and folders for the night's topics."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from nightfold.consolidation.statement import Statement
from nightfold.memory.phrases import Phrase, single_nouns

_FALLBACK_FOLDER = "general"
_LEADING = 4  # The concepts that say what a topic is about; the rest are its neighbours.
_MAX_TITLE_CHARACTERS = 70
_OPENING_WORDS = 6
_RUNNER_UP_SHARE = 0.6  # How good a phrase must be to stand alone, when the best is taken or is one word.
_PARTNER_SCORE = 0.4  # Above that of an everyday noun.
_IDENTIFIER = re.compile(r"_|^[a-z]{2,}[A-Z]")
_TROUBLE = re.compile(r"\b(hang|crash|leak|deadlock|timeout|stall|overflow|outage)(?:e?s|ed|ing)?\b")
_SPEAKER = re.compile(r"(?i)^(?:we|i|you) (?:must|should|will) ")
_CLAUSE_END = re.compile(r"[,;:] | (?:because|since|according|when|if|so) ")
_DATE = re.compile(r"^[\d_-]+")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Draft:
    statements: Sequence[Statement]
    concepts: tuple[Phrase, ...]


def titles(drafts: Sequence[Draft]) -> list[str]:
    """A title for each topic. No two give the same file name, and larger topics choose first."""
    spread = Counter(phrase.concept for draft in drafts for phrase in draft.concepts)
    chosen = [""] * len(drafts)
    taken = set()
    for place in sorted(range(len(drafts)), key=lambda place: -len(drafts[place].statements)):
        title = next(title for title in _options(drafts[place], spread) if _slug(title) not in taken)
        taken.add(_slug(title))
        # A name such as iOS or package.json keeps its spelling.
        chosen[place] = title[0].upper() + title[1:] if re.match(r"[a-z-]+(?: |$)", title) else title
    return chosen


def folders(drafts: Sequence[Draft], known: Container[str]) -> list[str]:
    """A topic's project; else the word of its concepts that the most topics share, such as `session` or `glaze`."""
    nouns = [{noun.concept for p in draft.concepts[:_LEADING] for noun in single_nouns(p.text)} for draft in drafts]
    reach = Counter(noun for own in nouns for noun in own)
    chosen = []
    for draft, own in zip(drafts, nouns, strict=True):
        subject = max(sorted(own), key=reach.__getitem__, default="")
        if reach[subject] < 2:  # A folder for one note is worth making only if the subject is likely to return.
            subject = next((phrase.concept for phrase in draft.concepts if phrase.concept in known), "")
        chosen.append(_slug(draft.statements[0].project) or _slug(subject) or _FALLBACK_FOLDER)
    return chosen


def _options(draft: Draft, spread: Counter[str]) -> Iterator[str]:
    """Titles from best to worst, without end."""
    texts = [_words(statement.text) for statement in draft.statements]
    context = _words(" ".join(dict.fromkeys(statement.context for statement in draft.statements)))
    # A phrase that many of the night's notes share does not tell this one from them.
    fitness = {p: _fitness(p, texts, context) / spread[p.concept] ** 0.15 for p in draft.concepts}
    project = _slug(draft.statements[0].project)
    ranked = [p for p in fitness if len(p.text) <= _MAX_TITLE_CHARACTERS and _slug(p.text) != project]
    ranked.sort(key=lambda p: -fitness[p])
    # A phrase from the surrounding talk would promise what the note does not hold.
    ranked = [p for p in ranked if any(_words(p.text) in text or _words(p.concept) in text for text in texts)]
    if ranked:
        best = ranked[0].text
        yield from _with_trouble(ranked[0], draft)
        yield from _from_session(ranked[0], draft, texts)
        yield from _with_second_subject(ranked, texts)
        floor = _RUNNER_UP_SHARE * fitness[ranked[0]]
        yield from (p.text for p in ranked if " " in p.text and fitness[p] >= floor)
        yield from (title for title in _pairs(ranked) if len(title) <= _MAX_TITLE_CHARACTERS)
    else:
        best = _opening(draft.statements[0].text)
    yield best
    yield from (f"{best} {number}" for number in itertools.count(2))


def _opening(text: str) -> str:
    """For a statement that names nothing: its first clause, as in "Never ignore errors"."""
    clause = _CLAUSE_END.split(_SPEAKER.sub("", text))[0]
    return " ".join(_WORD.findall(clause)[:_OPENING_WORDS])[:_MAX_TITLE_CHARACTERS] or "Note"


def _from_session(best: Phrase, draft: Draft, texts: list[str]) -> Iterator[str]:
    """A session's short name, where its last word runs through more of the note than the best phrase does."""
    uris = Counter(statement.sources[0].uri for statement in draft.statements if statement.sources)
    for uri, _ in uris.most_common(1):
        name = _WORD.findall(_DATE.sub("", uri.rpartition("/")[2]))
        if len(name) in (2, 3) and all(word.isalpha() for word in name):
            covered = sum(f" {name[-1].removesuffix('s')}" in text for text in texts)
            said = any(_words(" ".join(name)) in text for text in texts)  # A name that was also said wins a tie.
            rival = max(1, sum(_words(best.concept) in text for text in texts))
            if len(texts) > 1 and covered >= len(texts) / 2 and covered + said > rival:
                yield " ".join(name)


def _with_trouble(phrase: Phrase, draft: Draft) -> Iterator[str]:
    """A note that is mostly about one kind of failure says which, as in "Test runner hangs"."""
    said = Counter(
        word for statement in draft.statements for word in dict.fromkeys(_TROUBLE.findall(statement.text.lower()))
    )
    for word, count in said.most_common(1):
        title = f"{phrase.text} {word}{'es' if word.endswith('sh') else 's'}"
        recurs = count >= max(2, len(draft.statements) / 2)
        if recurs and word not in phrase.concept and len(title) <= _MAX_TITLE_CHARACTERS:
            yield title


def _with_second_subject(ranked: list[Phrase], texts: list[str]) -> Iterator[str]:
    """Where the best phrase is in half of the statements or fewer, one that covers the others joins it."""
    first, *others = ranked
    rest = [text for text in texts if _words(first.concept) not in text]
    if len(texts) < 2 or not len(texts) / 2 <= len(rest) < len(texts):
        return
    for other in others:
        covers = 2 * sum(_words(other.concept) in text for text in rest) >= len(rest)
        distinct = set(first.concept.split("-")).isdisjoint(other.concept.split("-"))
        title = f"{first.text} and {other.text}"
        if covers and distinct and other.score >= _PARTNER_SCORE and len(title) <= _MAX_TITLE_CHARACTERS:
            yield title


def _pairs(ranked: list[Phrase]) -> Iterator[str]:
    """One word is too wide for a page, and a phrase may be taken, so the best is joined by another."""
    first, *others = ranked
    words = set(first.concept.split("-"))
    for other in others:
        if words < set(other.concept.split("-")):
            yield other.text
        elif words.isdisjoint(other.concept.split("-")) and other.score >= min(first.score / 2, _PARTNER_SCORE):
            yield f"{first.text} and {other.text}"
    yield from (other.text for other in others if " " in other.text)


def _fitness(phrase: Phrase, texts: list[str], context: str) -> float:
    """A title should be in every statement, be what the talk around them was about, and read as words."""
    words = _words(phrase.concept).split()
    name = f" {' '.join(words)}"
    coverage = sum(name in text for text in texts) / len(texts)
    shared_words = sum(f" {word}" in text for word in words for text in texts) / max(len(words) * len(texts), 1)
    echo = 1 + 0.15 * min(context.count(name), 4)
    shape = 1.0 if " " in phrase.text else 0.35 if _IDENTIFIER.search(phrase.text) else 0.6
    # A statement names its subject first, and gives reasons and rejected options after it.
    lateness = min((text.find(name) / len(text) for text in texts if name in text), default=1.0)
    return (
        (1 - 0.6 * lateness)
        * math.sqrt(phrase.score)
        * min(phrase.score, 1)
        * (0.1 + coverage + shared_words)
        * echo
        * shape
    )


def _words(text: str) -> str:
    return " " + " ".join(_WORD.findall(text.lower()))


def _slug(name: str) -> str:
    return "-".join(_WORD.findall(name.lower()))
