"""Credit for notes that were read after searches like this one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from nightfold.memory.index.words import STOP_WORDS, query_words, stem
from nightfold.memory.search.pool import Column, Pool
from nightfold.memory.store import Store

ASKED = "asked"  # By path: the stems of each search that led to the note, joined by spaces, newest first.
_ODDS = 1.5  # For the very same words. Reads favour what ranked high already, so more only entrenches it.


def stems_asked(query: str) -> set[str]:
    return {stem(word) for word in query_words(query) if word not in STOP_WORDS}


def asked_before(store: Store, query: str, pool: Pool, paths: Mapping[int, str]) -> Column | None:
    """Log-odds for each candidate, by the cosine of the query's words with the likest search for its note."""
    if not (searches := store.state.some_learned(ASKED, paths.values())) or not (stems := stems_asked(query)):
        return None
    likeness = {
        path: max(len(stems.intersection(old := words.split())) / (len(stems) * len(old)) ** 0.5 for words in own)
        for path, own in searches.items()
    }
    return np.array([_ODDS * likeness.get(paths[note], 0.0) for note in pool.notes.tolist()])
