"""Finds facts that a later one has replaced. docs/steps.md describes how."""
