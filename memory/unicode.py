"""Half a surrogate pair: JSON and file names can hold one, but UTF-8, SQLite and tokenizers cannot."""

from __future__ import annotations


def well_formed(text: str) -> str:
    """With a question mark for each."""
    return text.encode(errors="replace").decode()


def is_unicode(text: str) -> bool:
    return well_formed(text) == text
