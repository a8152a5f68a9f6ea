"""Puts a dream's hypothesis as a question. Nothing entails a guess, so only the cheap checks apply."""

from __future__ import annotations

from dataclasses import replace

from nightfold.consolidation.llm.grounding import content_words, invention
from nightfold.consolidation.llm.nightly import night_llm
from nightfold.consolidation.llm.prompts import quoted
from nightfold.consolidation.llm.rewrites import tidied
from nightfold.consolidation.night import Night
from nightfold.consolidation.report import Dream

_MOST_TOKENS, _MOST_WORDS = 80, 40
_MOST_NEW_WORDS = 0.3


def phrased(night: Night, dream: Dream) -> Dream:
    """With the LLM's question before the hypothesis, whose quotes stay. Unchanged if there is no sound one."""
    if not night.store.settings.llm_url or len(dream.evidence) != 2:
        return dream
    subjects = [name.replace("-", " ") for name in (dream.a, dream.b)]
    quotes = [quoted(source.quote) for source in dream.evidence]
    prompt = "\n".join(f"{subject}: {quote}" for subject, quote in zip(subjects, quotes, strict=True))
    with night_llm(night) as llm:
        question = tidied(llm.ask("hypothesis", prompt, _MOST_TOKENS) or "")
    said, (first, second) = content_words(question), map(content_words, quotes)
    named = content_words(" ".join(subjects))
    is_sound = (
        question.endswith("?")
        and len(question.split()) <= _MOST_WORDS
        and named <= said
        and all(said & own - named for own in (first - second, second - first))  # It draws on both quotes.
        and not invention(question, prompt, _MOST_NEW_WORDS)
    )
    return replace(dream, hypothesis=f"{question} {dream.hypothesis}") if is_sound else dream
