"""The optional LLM, behind any OpenAI-compatible endpoint."""
