"""Saves a live vault to one archive, and restores it. docs/backup.md describes both."""
