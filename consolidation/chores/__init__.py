"""Housekeeping. Each chore has a step's signature, and is a run of its own. docs/tasks.md lists them."""
