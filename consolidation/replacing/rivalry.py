"""Whether two claims give different values to one attribute of one thing.

The wording is compared first, and the NLI model is asked only about what passes: alone, it finds a contradiction
between any two sentences that differ in a name.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from nightfold.consolidation.distil.vocabulary import stem, stems
from nightfold.consolidation.replacing.claims import Claim, Slot, listed, read_claim
from nightfold.consolidation.replacing.values import are_comparable, is_name, kind_of
from nightfold.memory.embedding.model import Pair

if TYPE_CHECKING:
    from nightfold.consolidation.sweeps.inference import Judgement

Verdict = Literal["replaced", "doubtful", "coexisting"]

_SURE, _LIKELY = 0.8, 0.5  # Probabilities from the NLI model.
_SCOPES = ("for", "as", "of", "during")  # After the first phrase, these say which case is meant.
_MOST_VALUE_WORDS = 4
_FIGURES = ("figure", "date", "day")


@dataclass(frozen=True)
class Rivalry:
    old: str
    new: str
    updated: str  # The old clause, with the new value in place of its own.
    is_plain: bool  # The wording leaves no room for both to hold.
    same_attribute: bool = True  # If the verbs do not show it, the new clause must entail the updated one.

    @property
    def questions(self) -> list[Pair]:
        asked = [(self.new, self.old), (self.updated, self.old)]
        return asked if self.same_attribute else [*asked, (self.new, self.updated)]

    def verdict(self, answers: Mapping[Pair, Judgement]) -> Verdict:
        direct, updated = answers[self.new, self.old], answers[self.updated, self.old]
        conflict = max(direct.contradicts, updated.contradicts)
        if updated.entails >= _LIKELY or conflict < _LIKELY:
            return "coexisting"
        if not self.same_attribute and answers[self.new, self.updated].entails < _LIKELY:
            return "doubtful" if direct.contradicts >= _SURE else "coexisting"
        return "replaced" if self.is_plain and conflict >= _SURE else "doubtful"


def are_rivals(first: str, second: str) -> bool:
    """Whether either sentence might replace the other, by their wording alone."""
    a, b = read_claim(first), read_claim(second)
    return bool(a and b and (rivalry(a, b) or rivalry(b, a)))


def rivalry(old: Claim, new: Claim) -> Rivalry | None:
    if old.is_denial:
        return _reversal(old, new)
    if not _same_subject(old, new):
        return _new_holder(old, new)
    return _reversal(old, new) if new.is_denial else _new_value(old, new) or _one_difference(old, new)


def _same_subject(old: Claim, new: Claim) -> bool:
    attributes = listed("attributes")
    named = [claim.terms & attributes for claim in (old, new) if claim.subject.terms & attributes]
    if len(named) == 2 and named[0].isdisjoint(named[1]):
        return False
    if old.subject.terms and new.subject.terms:
        return old.subject.terms - attributes == new.subject.terms - attributes
    # In "we moved the depot to York", the thing is one of the phrases.
    thing, other = (old.subject, new) if old.subject.terms else (new.subject, old)
    if thing.terms:
        return any(slot.terms - attributes == thing.terms - attributes for slot in other.slots)
    return bool((old.terms & (new.terms | new.given_up)) - stems("work"))


def _reversal(old: Claim, new: Claim) -> Rivalry | None:
    """One denies just what the other says."""
    same_verb = old.verb == new.verb or any(claim.verb in listed("end") | {"drop"} for claim in (old, new))
    if old.is_denial == new.is_denial or not same_verb or old.terms != new.terms:
        return None
    if not (old.tells_change or new.tells_change):
        return None  # A bare "does not" is mostly a report from the middle of some work.
    return Rivalry(_said(old.clause), _said(new.clause), _said(new.clause), not old.says_more)


def _new_holder(old: Claim, new: Claim) -> Rivalry | None:
    """Someone else has a role that only one can have: "Ben is the manager", after Ana was."""
    are_names = [
        is_name(claim.subject) or (new.tells_change and claim.verb in listed("holding")) for claim in (old, new)
    ]
    if new.is_denial or not any(are_names) or not new.subject.words:
        return None
    role, other = (claim.terms - claim.subject.terms for claim in (old, new))
    takes_over = new.given_up == old.subject.terms or (new.verb == stem("replace") and not new.given_up)
    if takes_over and old.subject.words and role == other:
        holder, is_plain = old.subject, True
    elif new.given_up and new.given_up == role and other == old.subject.terms:
        holder, is_plain = old.slots[0], True
    elif role == other and old.verb == new.verb and all(are_names):
        is_the = old.slots[0].words[0] in ("the", "our") and not old.slots[0].preposition
        if not is_the or not (old.verb == "be" or old.verb in listed("role")):
            return None
        holder, is_plain = old.subject, old.verb == "be" or new.tells_change
    else:
        return None
    return Rivalry(_said(old.clause), _said(new.clause), _put(old, holder, new.subject), is_plain and not old.says_more)


def _new_value(old: Claim, new: Claim) -> Rivalry | None:
    lost = [slot for slot in old.slots if not slot.terms <= new.terms]
    gained = [slot for slot in new.slots if not slot.terms <= old.terms]
    if named := [slot for slot in lost if slot.terms & new.given_up]:
        lost = named
    if new.is_change:  # "In March" then says when it changed.
        gained = gained[:1] + [slot for slot in gained[1:] if kind_of(slot) not in ("date", "day")]
    if len(lost) != 1 or len(gained) != 1 or not are_comparable(lost[0], gained[0], new.tells_change):
        return None
    was, value, is_figure = lost[0], gained[0], kind_of(lost[0]) in _FIGURES
    if _is_scope(old, was) or _is_scope(new, value) or (new.is_change and value.preposition in ("for", "of")):
        return None
    if _is_mood(old, was) or _is_mood(new, value):
        return None
    if not (named or kind_of(was) == "figure") and (_has_many(old) or _has_many(new)):
        return None
    if not new.tells_change and (was.preposition != value.preposition or not _same_verb(old, new)):
        return None
    if not (new.tells_change or is_figure or is_name(was) or is_name(value) or kind_of(was) == "colour"):
        return None
    is_plain = new.tells_change or _holds_one(old, was)
    same_attribute = bool(named) or _same_verb(old, new) or (new.is_change and _can_change(old, was, new))
    updated = _put(old, was, value)
    return Rivalry(_said(old.clause), _said(new.clause), updated, is_plain and not old.says_more, same_attribute)


def _one_difference(old: Claim, new: Claim) -> Rivalry | None:
    """News that repeats the old clause but for the words just after its verb, however those were read."""
    a, b = (claim.clause.lower().split() for claim in (old, new))
    start = _shared_start(a, b)
    end = _shared_start(a[start:][::-1], b[start:][::-1])
    before = Slot("", tuple(old.clause.split()[:start])).terms
    if not new.tells_change or not old.subject.terms or not old.subject.terms <= before or _has_many(old):
        return None
    if not all(0 < len(words) - start - end <= _MOST_VALUE_WORDS for words in (a, b)):
        return None
    is_state = len(a) == len(b) == start + end + 1 and all(c.is_passive or c.verb == "be" for c in (old, new))
    is_rate = "every" in a[start - 1 : start]
    is_value = old.verb == new.verb and listed("prepositions").isdisjoint(map(stem, (a[start], b[start])))
    if old.slots[0].terms <= before or not (is_state or is_rate or (is_value and old.is_passive)):
        return None
    return Rivalry(_said(old.clause), _said(new.clause), _said(new.clause), not old.says_more)


def _shared_start(a: list[str], b: list[str]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _has_many(claim: Claim) -> bool:
    """A person manages many things, but a thing is managed in one place."""
    return claim.verb in listed("many") and not (claim.is_passive and claim.verb in listed("role"))


def _same_verb(old: Claim, new: Claim) -> bool:
    return old.verb == new.verb or {old.verb, new.verb} <= listed("choice") or (old.is_change and new.is_change)


def _is_scope(claim: Claim, slot: Slot) -> bool:
    """Whether a phrase says which case is meant, as "on Sundays" does in "opens at 9 on Sundays"."""
    earlier = claim.slots[: claim.slots.index(slot)]
    if not earlier or kind_of(slot) == "figure":
        return False
    return slot.preposition in _SCOPES or (not claim.is_change and bool(claim.subject.words))


def _is_mood(claim: Claim, slot: Slot) -> bool:
    """A bare description, such as "is thankful" or "is complete". Any number of these hold at once."""
    is_bare = not slot.preposition and slot.words[0] not in ("a", "an", "the")
    return claim.verb == "be" and is_bare and kind_of(slot) == "words"


def _holds_one(old: Claim, was: Slot) -> bool:
    """Whether the attribute has one value at a time, so that a new one needs no word of change."""
    if kind_of(was) in _FIGURES or old.is_change:
        return True
    if was.words[0] in ("a", "an") and old.verb == "be":
        return False
    if old.verb in listed("choice"):
        return any(slot.preposition in ("for", "as") for slot in old.slots)
    if old.is_passive and not _has_many(old) and was.preposition in ("in", "on", "with", "from"):
        return True
    return old.verb in listed("place") | listed("single") or (old.verb == "work" and was.preposition in ("at", "for"))


def _can_change(old: Claim, was: Slot, new: Claim) -> bool:
    """Whether the verb of change fits: who "moved to York" has a new home, and perhaps the same job."""
    if kind_of(was) in _FIGURES or old.verb in listed("choice") | {"run", "host", stem("store")}:
        return True
    if old.verb == "be" and not was.preposition and is_name(was):
        return True
    is_place = old.verb in listed("place") | {"be"} and was.preposition in ("in", "at", "on", "under")
    return is_place == (new.verb in listed("move")) and old.verb in listed("place") | listed("single")


def _put(old: Claim, was: Slot, value: Slot) -> str:
    place = r"(?<!\w)" + r"\W+".join(map(re.escape, was.words)) + r"(?!\w)"
    return _said(re.sub(place, lambda _: " ".join(value.words), old.clause, count=1))


def _said(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip()}."
