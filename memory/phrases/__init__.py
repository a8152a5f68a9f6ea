"""Concepts for text that has few WikiLinks of its own. docs/steps.md says how they are chosen."""

from nightfold.memory.phrases.extract import Phrase, extract_concepts, single_nouns
from nightfold.memory.phrases.linking import link_concepts

__all__ = ["Phrase", "extract_concepts", "link_concepts", "single_nouns"]
