"""Reads a file that the index lists, which may have gone or become unreadable since it was indexed."""

from __future__ import annotations

from nightfold.memory.errors import NightfoldError
from nightfold.memory.markdown.sessions import Session, parse_session
from nightfold.memory.store import Store
from nightfold.memory.vault import uri_of


def read_text(store: Store, path: str) -> str:
    """Empty if it cannot be read."""
    try:
        return store.vault.read(path).text
    except (NightfoldError, OSError):
        return ""


def read_session(store: Store, path: str) -> Session | None:
    return parse_session(uri_of(path), text) if (text := read_text(store, path)) else None
