"""Cheap checks that the LLM's words come from its sources. A small NLI model misses invented figures and names."""

from __future__ import annotations

import re

from nightfold.consolidation.distil.vocabulary import stem, stems, words
from nightfold.memory.secrets import holds_secret

_MOST_NEW_WORDS = 0.15
_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
    half twice dozen"""
_FIGURE = re.compile(rf"\d+(?:[.,:]\d+)*%?|\b(?:{'|'.join(_NUMBER_WORDS.split())})s?\b")
_CAPITALISED = re.compile(r"\b[A-Z]\w+")
# Code, an address, a mention, a tag or any other markup. It may only be copied.
_LITERAL = re.compile(r"`[^`]*`|\w+://\S*[\w/]|[@#]\w+|\w+(?:[./_]\w+)+|[<>\[\]`|\\]")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|without|neither|nor|none|nothing)\b|n['’]t\b")
_SWEEPING = frozenset(("always", "never", "all", "every", "any", "only", "must"))


def figures(text: str) -> set[str]:
    return set(_FIGURE.findall(text.lower()))


def content_words(text: str) -> set[str]:
    return {stem(word) for word in words(text.replace("’", "'"))} - stems("grammar")


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def invention(text: str, source: str, most_new: float = _MOST_NEW_WORDS) -> str | None:
    """What the text has that its source lacks, or None. `most_new` is the share of its words that may be its own."""
    known, said = content_words(source), content_words(text)
    # The linking words of a new sentence ("caused", "uses") claim little, and an NLI model judges them well.
    new = said - known - stems("work")
    if holds_secret(text) or any(literal not in source for literal in _LITERAL.findall(text)):
        return "invented code or markup"
    if figures(text) - figures(source):
        return "invented a figure"
    if new & content_words(" ".join(_CAPITALISED.findall(text))):
        return "invented a name"
    if len(new) > most_new * len(said):
        return "brought in other matter"
    if (is_negated(text) and not is_negated(source)) or _SWEEPING & set(words(text)) - set(words(source)):
        return "changed the claim"
    return None
