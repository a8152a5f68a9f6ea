"""Finds where users correct an agent's skills, and proposes patches. docs/skills.md describes how."""
