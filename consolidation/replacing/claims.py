"""Reads a sentence as a subject, a verb and the phrases after it, if it says how something stands."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache, cached_property

from nightfold.consolidation.distil.vocabulary import shipped, stem, stems
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.phrases import lexicon

_MOST_CHARACTERS, _MOST_SUBJECT_WORDS, _MOST_SLOTS = 400, 7, 4
_TOKEN = re.compile(r"`[^`]+`|[$€£]?\w+(?:(?:[-./:@]|,(?=\d{3}))\w+)*[+#%]*")
_LEAD_IN = re.compile(
    r"""^(?:(?:update|correction|decision|note|fyi|actually|ok|okay|so|well|btw|heads\ up|reminder|remember)\b[:,]?\s+
    |(?:after|following)\ [^,]{1,80},\ |(?:we|i)(?:'ve|\ have)?\ (?:decided|agreed|learned|confirmed)\ that\ )+""",
    re.VERBOSE | re.IGNORECASE,
)
_DECIDED = re.compile(r"(?i)\b(?:decided|agreed|chose|(?:is|are|am) going) to\b")
_AS_OF_NOW = re.compile(
    r"""\b(?:(?:as\ of|starting)\ (?:this\ |next\ )?\w+|from\ now\ on|going\ forward|these\ days|nowadays|now
    |any\ ?more|instead(?!\ of))\b,?""",
    re.VERBOSE | re.IGNORECASE,
)
_LATELY = re.compile(r"(?i)\b(?:(?:last|this) (?:week|month|year|night|morning)|yesterday|today)\b,?")
_CLAUSE_END = re.compile(r"(?i)[,;:](?=\s)|\s[-–—(]|\s(?:because|since|so|which|but)\s|[.!]+$")
_UNSURE = re.compile(
    r"""\?|(?i:\b(?:might|could|would|should|can|must|maybe|perhaps|probably|if|unless|when|whenever|whether|used\ to
    |sometimes|seems?|think|hope|let|also|too|another|as\ well|either|or)\b)|\bmay\b""",
    re.VERBOSE,
)
_GIVEN_UP = re.compile(r"(?i),? \b(?:instead of|rather than|in place of)\b|, not\b")
_DENIAL = re.compile(r"(?i)\bno longer\b|\bnot\b|n't\b")
_FRONTED = re.compile(r"(?i)^((?:in|on|for|at|during) [^,]{1,40}), (.*?)[.!]*$")
# What was given up comes first, and the news after it: "Ana left the Mill and works at the Forge now".
_NEWS_LAST = re.compile(r"[^;]+; (?P<news>.+)|(?P<who>.{1,40}?) (?:left|sold|quit|\w+ed) .+? and (?P<does>[a-z]+s .+)")
_CONTRACTIONS = {"'ve": " have", "'re": " are", "'m": " am", "'ll": " will", "won't": "will not"}
_BE, _HAVE = {"is", "are", "am", "be", "been", "was", "were"}, {"has", "have"}
_HELPERS = {*_BE, *_HAVE, "will", "do", "does"}
_ARTICLES = {"a", "an", "the", "our", "my", "their", "its", "s", "new"}
_REDONE = {"rewritten", "rebuilt", "repainted", "rehosted", "reimplemented", "redeployed", "reassigned"}
_IRREGULAR = {"went", "rose", "fell", "grew", "shrank", "became", "chose", "left", "cut", "set", "quit", "took"}


@cache
def listed(name: str) -> frozenset[str]:
    """The stems of one list in attributes.toml."""
    return frozenset(stem(word) for word in lists()[name].split())


@cache
def lists() -> dict[str, str]:
    tables = tomllib.loads(shipped("attributes.toml"))
    return {**tables["words"], **tables["verbs"], "verbs": " ".join(tables["verbs"].values())}


@dataclass(frozen=True)
class Slot:
    preposition: str
    words: tuple[str, ...]

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(_term(word) for word in self.words if word.lower() not in _listed_words("empty"))


@dataclass(frozen=True)
class Claim:
    clause: str  # The main clause, as the NLI model reads it.
    subject: Slot  # Without words for "we".
    verb: str
    slots: tuple[Slot, ...]
    given_up: frozenset[str] = frozenset()  # The terms of what it says is no longer so.
    tells_change: bool = False
    is_denial: bool = False
    is_passive: bool = False
    says_more: bool = False  # The sentence holds a second fact, which would be retired with it.

    @cached_property
    def terms(self) -> frozenset[str]:
        return self.subject.terms.union(*(slot.terms for slot in self.slots))

    @cached_property
    def is_change(self) -> bool:
        return self.verb in listed("move") | listed("change")


@cache
def _listed_words(name: str) -> frozenset[str]:
    return frozenset(lists()[name].split())


def _term(word: str) -> str:
    is_acronym = len(word) > 1 and word.isupper()  # HTTPS is no plural.
    return stem(word.lower()) if word.isalpha() and not is_acronym else word.lower().strip("`")


def read_claim(sentence: str, speaker: str = "") -> Claim | None:
    """None for a question, a guess, a past event, an addition, or a sentence that names no subject of its own."""
    if len(sentence) > _MOST_CHARACTERS:
        return None
    text = without_brackets(sentence).replace("’", "'").replace("**", "").strip()
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    text, as_of_now = _AS_OF_NOW.subn("", _LEAD_IN.sub("", text))
    text = _FRONTED.sub(r"\2 \1", " ".join(_LATELY.sub("", text).split()).replace(" .", "."))
    if as_of_now and (two := _NEWS_LAST.fullmatch(text)):
        text = two["news"] or f"{two['who']} {two['does']}"
    kept, *dropped = _GIVEN_UP.split(text, 1)
    clause, *rest = _CLAUSE_END.split(kept, 1)
    if "?" in text or text.endswith(":") or _UNSURE.search(clause):
        return None
    if not (claim := _parse(clause, _TOKEN.findall(_DENIAL.sub("", _DECIDED.sub("will", clause))), speaker)):
        return None
    given_up = Slot("", tuple(_TOKEN.findall(_CLAUSE_END.split(dropped[0])[0]))).terms if dropped else claim.given_up
    is_news = as_of_now or given_up or claim.tells_change or "no longer" in clause or "new" in claim.subject.words
    return replace(
        claim,
        given_up=given_up,
        tells_change=bool(is_news or claim.is_change or claim.is_denial),
        is_denial=claim.is_denial or bool(_DENIAL.search(clause)),
        says_more=" and " in clause or "".join(rest).lstrip().startswith("and "),
    )


def _parse(clause: str, tokens: list[str], speaker: str) -> Claim | None:
    lower = [token.lower() for token in tokens]
    verbs = [n for n in range(1, min(len(tokens), _MOST_SUBJECT_WORDS + 2)) if _is_verb(tokens, lower, n)]
    start = next(iter(verbs), 0)
    if start and lower[start].endswith("ed"):  # It may be an adjective: "the oldest supported Go is".
        start = next((n for n in verbs if lower[n] in ("is", "are") and "and" not in lower[:n]), start)
    if not start or not (subject := _subject(tokens[:start], speaker)):
        return None
    end = _main_verb(tokens, lower, start)
    verb = "be" if lower[end] in _BE else stem("have" if lower[end] in _HAVE else lower[end])
    after = tokens[end + 1 :]
    if is_redone := start < end and lower[end] in _REDONE:
        verb = stem(lower[end].removeprefix("re"))
    if lower[end] in ("went", "gone") and after[:1] != ["with"]:
        verb = stem("change") if after[:1] in (["up"], ["down"]) else ""
    elif lower[end] in ("took", "taken") and after[:1] == ["over"]:
        verb = stem("replace")
    elif verb == "set":
        verb = "be" if start < end else stem("change")
    if not verb or (_is_past(lower, start, end) and verb not in _lasting() and not is_redone):
        return None
    if is_ending := verb in listed("end") or (verb == "drop" and "to" not in lower):
        after = after[1:] if after and after[0].endswith("ing") else after
    is_passive = start < end and lower[start] in _BE and not lower[end].endswith("ing")
    claim = Claim(clause, subject, verb, _slots(after), frozenset(), is_redone, is_ending, is_passive)
    claim = _with_given_up(claim) if claim.is_change and not is_ending else claim
    return claim if 0 < len(claim.slots) <= _MOST_SLOTS else None


def _lasting() -> frozenset[str]:
    """Verbs whose past tense tells how things stand now."""
    return listed("move") | listed("change") | listed("end") | (listed("choice") - {"use"})


def _is_verb(tokens: list[str], lower: list[str], place: int) -> bool:
    word, before, after = lower[place], lower[place - 1], "".join(lower[place + 1 : place + 2])
    if word in _HELPERS:
        return True
    if before in _ARTICLES or before in _listed_words("prepositions") or not tokens[place].islower():
        return False
    if after in _HELPERS or after == "of" or word in _listed_words("empty"):
        return False
    agrees = word.endswith(("s", "ed")) or word in _IRREGULAR or before in ("we", "i") or before.endswith("s")
    if stem(word) in listed("verbs"):
        return agrees and not (after.endswith("ed") and stem(after) in _lasting())
    opens_phrase = after in _listed_words("prepositions") | _listed_words("empty") or after[:1].isdigit()
    is_usual = lexicon.likely_tag(word) in ("VB", "VBZ", "VBP", "VBD")
    return agrees and (is_usual or (opens_phrase and lexicon.can_be_verb(lexicon.singular(word).removeprefix("re"))))


def _main_verb(tokens: list[str], lower: list[str], place: int) -> int:
    """Past the helpers in "has just been moved"."""
    while lower[place] in _HELPERS:
        following = next((n for n in range(place + 1, len(lower)) if lower[n] not in _listed_words("empty")), None)
        if following is None or not tokens[following].islower() or not _ARTICLES.isdisjoint(lower[place:following]):
            break
        word = lower[following]
        is_participle = lexicon.likely_tag(word) in ("VBN", "VBD") or word in (*_IRREGULAR, *_REDONE, "due", "been")
        is_ongoing = word.endswith("ing") and stem(word) in listed("verbs")
        if not (is_participle or is_ongoing or lower[place] in ("will", "do", "does")):
            break
        place = following
    return place


def _is_past(lower: list[str], start: int, end: int) -> bool:
    if start == end and lower[end] not in _HELPERS:
        return lower[end].endswith("ed") or lower[end] in _IRREGULAR or lexicon.likely_tag(lower[end]) == "VBD"
    return lower[start] in ("was", "were") or (lower[start] in _HAVE and start < end)


def _subject(words: list[str], speaker: str) -> Slot | None:
    """The first person is whoever speaks. An assistant's "I" only narrates its work."""
    lower = [word.lower() for word in words if word.lower() not in _listed_words("empty")]
    if words[0].lower() in ("his", "her", "their", "its"):  # Whose, only an earlier sentence could say.
        return None
    if lower == ["we"]:
        return Slot("", ())
    if not lower or lower[0] in _listed_words("pointers") or {"we", "i", "you", "it"} & {*lower[1:]}:
        return None
    if lower[0] in ("i", "my") and speaker.lower() in ("assistant", "agent"):
        return None
    named = (speaker or "I" if word.lower() in ("i", "my") else word for word in words)
    subject = Slot("", tuple(word for word in named if word.lower() not in _listed_words("prepositions")))
    return subject if subject.terms - stems("work") else None


def _slots(words: list[str]) -> tuple[Slot, ...]:
    slots = [Slot("", ())]
    for word in words:
        if word.lower() in _listed_words("prepositions"):
            slots.append(Slot(word.lower(), ()))
        else:
            slots[-1] = Slot(slots[-1].preposition, (*slots[-1].words, word))
    return tuple(slot for slot in slots if slot.terms)


def _with_given_up(claim: Claim) -> Claim:
    """Takes the old value out of "from X to Y" and "replaced X with Y"."""
    swaps = claim.verb in (stem("replace"), "swap") and any(s.preposition in ("with", "as") for s in claim.slots)
    old = [slot for slot in claim.slots if slot.preposition == "from" or (swaps and not slot.preposition)]
    slots = tuple(slot for slot in claim.slots if slot not in old)
    return replace(claim, slots=slots, given_up=frozenset().union(*(slot.terms for slot in old)))
