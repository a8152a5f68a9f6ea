"""Saves a live vault to one archive, and restores it. docs/operations.md describes both."""
