"""An answer in the LLM's words. Each sentence must cite a recalled passage, and keep to what that says."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nightfold.consolidation.chat.answers import OUTDATED, citation, excerpt
from nightfold.consolidation.llm.client import Llm
from nightfold.consolidation.llm.grounding import content_words, invention, is_negated
from nightfold.consolidation.llm.prompts import quoted
from nightfold.memory.search.recall import Recalled
from nightfold.memory.secrets import mask
from nightfold.memory.wording import clipped

_MOST_PASSAGES, _PASSAGE_WORDS, _QUESTION_CHARACTERS, _MOST_TOKENS = 4, 120, 1_000, 200
_CLAIM = re.compile(r"(?P<words>\S.*?) ?(?P<marks>(?:\[\d{1,2}\],? ?)+)\.? ?")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")


def llm_answer(llm: Llm, question: str, passages: Sequence[Recalled]) -> str | None:
    """None if there is no reply, or if any part of it lacks support."""
    if not (passages := passages[:_MOST_PASSAGES]):
        return None
    notes = {
        number: excerpt(mask(passage.text)[0], question, _PASSAGE_WORDS) for number, passage in enumerate(passages, 1)
    }
    outdated = {number for number, passage in enumerate(passages, 1) if passage.superseded}
    lines = [f"[{n}] {OUTDATED if n in outdated else ''}{quoted(text)}" for n, text in notes.items()]
    prompt = "\n".join([*lines, f"Question: {quoted(clipped(mask(question)[0], _QUESTION_CHARACTERS))}"])
    reply = " ".join((llm.ask("answer", prompt, _MOST_TOKENS) or "").split())
    if not reply or not _CLAIM.fullmatch(reply):  # Whatever follows the last citation has none.
        return None
    sentences, used = [], set[int]()
    for claim in _CLAIM.finditer(reply):
        cited = {int(number) for number in re.findall(r"\d+", claim["marks"])}
        if not cited <= notes.keys() or not _follows(claim["words"], " ".join(notes[n] for n in sorted(cited))):
            return None
        used |= cited
        sentences.append(f"{OUTDATED if cited & outdated else ''}{claim[0].strip()}")
    return "\n".join([" ".join(sentences), "", *(citation(number, passages[number - 1]) for number in sorted(used))])


def _follows(claim: str, source: str) -> bool:
    """A dropped "not" invents no word, so each sentence is also held against the source's nearest."""
    for sentence in _SENTENCE_END.split(claim):
        said = content_words(sentence)
        nearest = max(_SENTENCE_END.split(source), key=lambda own: len(said & content_words(own)))
        if not said or invention(sentence, source) or is_negated(sentence) != is_negated(nearest):
            return False
    return True
