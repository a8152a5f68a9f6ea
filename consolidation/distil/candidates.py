"""A session's sentences as candidates: tidied, gated, and weighed by where they stand."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from nightfold.consolidation.distil.gate import MAX_CHARACTERS, is_assertion, is_wording
from nightfold.consolidation.distil.prose import Sentence, sentences
from nightfold.consolidation.distil.purpose import weighs_options
from nightfold.consolidation.distil.standing import MARKS, announced, explicit, is_chat, is_user, marks
from nightfold.consolidation.distil.vocabulary import has_cue
from nightfold.consolidation.distil.wording import as_sentence, mid_sentence, tidy
from nightfold.consolidation.statement import Kind
from nightfold.memory.markdown.sessions import Session
from nightfold.memory.secrets import holds_secret

_MAX_ITEMS, _MAX_LIST_WORDS = 5, 70
_LABEL = re.compile(r"\*\*[^*`\[]{2,60}(?::\*\*|\*\*:|\*\* [-—–])\s+(?=[A-Z`])")
_WORDS_WITHOUT_LABEL = 10  # A shorter text needs its bold label as a subject.


@dataclass(frozen=True)
class Candidate:
    sentences: tuple[Sentence, ...]  # One, or a lead-in and its items.
    text: str
    sound: bool  # It passed the gate, so it may be kept or joined to another.
    marks: frozenset[str] = frozenset()
    announced: Kind | None = None

    @property
    def first(self) -> Sentence:
        return self.sentences[0]

    @property
    def prior(self) -> float:
        return sum(weight for name, weight in MARKS.items() if name in self.marks)


def candidates(session: Session) -> list[Candidate]:
    """One for each sentence, in order. A lead-in that needs its list takes the items in."""
    found: list[Candidate] = []
    lead_in, spoken = "", sentences(session)
    tone = {"chat"} if is_chat(session, spoken) else set()
    weighing = _weighing_turns(session)
    for sentence in spoken:
        before = [other.first for other in found[-2:] if other.first.turn == sentence.turn]
        if not (before and sentence.depth and before[-1].heading == sentence.heading):
            lead_in = ""
        text = _text(sentence)
        if is_assertion(text):
            above, said = lead_in or sentence.heading, " ".join(other.quote[:MAX_CHARACTERS] for other in before)
            held = marks(sentence, text, session.turns[sentence.turn], above, said) | tone
            kind = explicit(text) or announced(sentence.quote[:80] if "announced" in held else above)
            if sentence.turn in weighing and not (explicit(text) in ("decision", "fix") or "announced" in held):
                held |= {"weighing"}
            if not kind and held & {"preference", "standing_rule"}:
                kind = "decision" if "preference" in held else "lesson"
            if not kind and has_cue(text, "diagnosis"):
                kind = "fix"
            found.append(Candidate((sentence,), text, True, held, kind))
        else:
            found.append(Candidate((sentence,), text, False, frozenset(tone)))
        if not sentence.depth and sentence.quote.rstrip("*").endswith(":"):
            lead_in = sentence.quote
    return [_with_items(candidate, found[place + 1 : place + 2 + _MAX_ITEMS]) for place, candidate in enumerate(found)]


def _weighing_turns(session: Session) -> set[int]:
    turns, request = set(), None
    for index, turn in enumerate(session.turns):
        if is_user(turn):
            request = turn
        elif weighs_options(turn, request):
            turns.add(index)
    return turns


def _text(sentence: Sentence) -> str:
    """Empty for a sentence with a secret, which must reach no statement, subject or context."""
    if len(sentence.quote) > 2 * MAX_CHARACTERS or holds_secret(sentence.quote):
        return ""
    label = _LABEL.match(sentence.quote)
    body = sentence.quote[label.end() :] if label else ""
    return tidy(body if len(body.split()) >= _WORDS_WITHOUT_LABEL else sentence.quote)


def _with_items(lead: Candidate, following: list[Candidate]) -> Candidate:
    """A lead-in that states a choice or a cause, joined to the short list that completes it."""
    if not lead.text.endswith(":"):
        return lead
    items: list[Candidate] = []
    for item in following:
        if item.first.turn != lead.first.turn or item.first.depth <= lead.first.depth:
            break
        items.append(item)
    if not items:
        return lead
    text = as_sentence(f"{lead.text} " + "; ".join(mid_sentence(item.text).rstrip(".;,") for item in items))
    whole = len(items) <= _MAX_ITEMS and len(text.split()) <= _MAX_LIST_WORDS
    whole = whole and all(is_wording(item.text) and item.text[-1] != ":" for item in items)
    states = has_cue(lead.text, "chose", "because", "cause", "always")
    if not (whole and states and is_assertion(text)):
        return replace(lead, sound=False)
    return Candidate((lead.first, *(item.first for item in items)), text, True, lead.marks, lead.announced)
