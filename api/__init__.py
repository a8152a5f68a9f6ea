"""The `Nightfold` service and its doors: MCP, REST and the command line."""

from nightfold.api.service import Nightfold
from nightfold.memory.errors import NightfoldError
from nightfold.memory.reasoning.thinking import Thought

__all__ = ["Nightfold", "NightfoldError", "Thought"]
