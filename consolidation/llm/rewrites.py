"""Whether a rewrite may take a statement's place, short of asking the NLI model. Doubt keeps the old one."""

from __future__ import annotations

import re

from nightfold.consolidation.distil import same_fact
from nightfold.consolidation.distil.vocabulary import specific_words, words
from nightfold.consolidation.llm.grounding import figures, invention, is_negated
from nightfold.consolidation.replacing.rivalry import are_rivals
from nightfold.graph.concepts import normalise
from nightfold.memory.embedding.model import Embedder
from nightfold.memory.markdown.sleep_block import Entry
from nightfold.memory.markdown.wikilinks import links_in_line, without_brackets
from nightfold.memory.phrases import Phrase, link_concepts

_LEAST_KEPT = 0.8  # Of the statement's specific words. "The kiln has a problem" is entailed, and useless.
_MOST_GROWTH = 1.3
_PERSONAL = re.compile(r"\b(?:I|[Ww]e|[Oo]ur|us|[Mm]y|me)\b")
_EPISODIC = specific_words("decided chose choose agreed learned lesson turns found realised realized insight root")
# Without one of these, what is left is still entailed, or seems so, yet says more or less than was meant.
_QUALIFIERS = re.compile(
    r"(?i)\b(?:if|unless|until|except|only|every|may|might|probably|sometimes|usually|nearly|almost|most|some)\b"
)
_FINISHED = re.compile(r"[.!。][\"”)`]*$")


def tidied(reply: str) -> str:
    text = " ".join(without_brackets(reply).split())
    return text[1:-1] if re.fullmatch(r'"[^"]*"|“[^“”]*”', text) else text


def premise_of(entry: Entry) -> str:
    return " ".join(dict.fromkeys(without_brackets(source.quote) for source in entry.sources))


def relinked(entry: Entry, rewrite: str) -> str:
    """The rewrite with the statement's links."""
    links = [link for link in links_in_line(entry.text) if link.concept]
    text = link_concepts(rewrite, [Phrase(link.target, link.concept, 1.0) for link in links])
    for link in links:
        if link.concept not in _concepts(text):
            text = _linked_as(text, without_brackets(link.raw), link.target)
    return text


def _linked_as(text: str, shown: str, target: str) -> str:
    """For a link such as `[[color|colour]]`, whose target is the canonical name and is nowhere in the words."""
    linked = link_concepts(text, [Phrase(shown, concept, 1.0)]) if (concept := normalise(shown)) else text
    added = next((link.raw for link in links_in_line(linked) if link.raw not in text), None)
    return linked.replace(added, f"[[{target}|{without_brackets(added)}]]") if added else text


def flaw(entry: Entry, rewrite: str) -> str | None:
    old = without_brackets(entry.text)
    if words(rewrite) == words(old):
        return "unchanged"
    if not _FINISHED.search(rewrite) or len(rewrite) > _MOST_GROWTH * len(old):
        return "rambled"
    if found := invention(rewrite, f"{old} {premise_of(entry)}"):
        return found
    if is_negated(old) != is_negated(rewrite) or _qualifiers(old) - _qualifiers(rewrite):
        return "changed the claim"
    if _concepts(entry.text) - _concepts(relinked(entry, rewrite)):
        return "lost a link"
    specific = specific_words(old) - _EPISODIC
    if figures(old) - figures(rewrite) or len(specific & specific_words(rewrite)) < _LEAST_KEPT * len(specific):
        return "lost detail"
    return "still personal" if _PERSONAL.search(rewrite) else None


def would_merge(embedder: Embedder | None, entry: Entry, rewrite: str) -> bool:
    """Whether the statement, if it were said again, would be known for the same fact, and add a source and no copy."""
    old = without_brackets(entry.text)
    vectors = embedder.embed([rewrite, old]) if embedder else None
    cosine = None if vectors is None else float(vectors[0] @ vectors[1])
    return same_fact(rewrite, old, cosine) and not are_rivals(rewrite, old)


def _qualifiers(text: str) -> set[str]:
    return set(_QUALIFIERS.findall(text.lower()))


def _concepts(text: str) -> set[str]:
    return {link.concept or link.raw for link in links_in_line(text)}
