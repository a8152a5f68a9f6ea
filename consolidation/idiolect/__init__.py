"""Finds the abbreviations and synonyms of a vault: in what was written, and in what was searched for."""
