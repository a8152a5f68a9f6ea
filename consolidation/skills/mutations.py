"""Other wordings: the LLM's for a patch, and synthetic ones of a correction that was made only once."""

from __future__ import annotations

from collections.abc import Sequence

from nightfold.consolidation.distil.vocabulary import specific_words
from nightfold.consolidation.distil.wording import as_sentence
from nightfold.consolidation.llm.grounding import invention
from nightfold.consolidation.llm.nightly import night_llm
from nightfold.consolidation.llm.prompts import quoted
from nightfold.consolidation.llm.rewrites import tidied
from nightfold.consolidation.night import Night
from nightfold.consolidation.skills.instructions import is_instruction, uncontracted
from nightfold.consolidation.skills.likeness import forbids
from nightfold.memory.markdown.sleep_block import Source

_MOST_TOKENS, _MOST_NEW_WORDS = 60, 0.25
_MOST_VARIATIONS = 4


def phrased(night: Night, line: str, evidence: Sequence[Source]) -> str | None:
    """The LLM's wording, if it is an instruction that keeps to the quotes and points the same way as the line."""
    if not night.store.settings.llm_url:
        return None
    prompt = "\n".join(quoted(source.quote) for source in evidence)
    with night_llm(night) as llm:
        reply = uncontracted(tidied(llm.ask("skill_patch", prompt, _MOST_TOKENS) or ""))
    is_sound = (
        is_instruction(reply)
        and forbids(reply) == forbids(line)
        and not invention(reply, f"{prompt} {line} always", _MOST_NEW_WORDS)
    )
    return as_sentence(reply) if is_sound else None


def variations(gist: str) -> list[str]:
    """The correction with one telling word left out at a time, as it might be put more loosely."""
    words = gist.split()
    telling = [place for place, word in enumerate(words) if specific_words(word)]
    return [" ".join(words[:place] + words[place + 1 :]) for place in telling[-_MOST_VARIATIONS:]]
