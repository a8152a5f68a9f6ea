"""Finds facts that a later one has replaced. docs/facts.md describes how."""
