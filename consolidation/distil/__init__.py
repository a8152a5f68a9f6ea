"""Decides, with no LLM, what a sleep keeps. docs/steps.md describes how."""

from nightfold.consolidation.distil.distiller import Distiller
from nightfold.consolidation.distil.restating import same_fact

__all__ = ["Distiller", "same_fact"]
