"""Which statements belong in one note, judged by their meaning, their words and where they were said."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nightfold.memory.embedding.model import Vectors

MAX_MEMBERS = 8
_MEANING_SHARE = 0.65
_SAME_SESSION_BONUS = 0.12
# The least average similarity within a group. Shared words alone score lower than embeddings do.
_MIN_SIMILARITY, _MIN_SIMILARITY_BY_WORDS = 0.37, 0.25


def cluster(terms: Sequence[Sequence[str]], vectors: Vectors | None, sessions: Sequence[str]) -> list[list[int]]:
    """Groups of row numbers, by average linkage. A group that is too large is split where it is weakest."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    groups = {row: [row] for row in range(len(terms))}
    if len(groups) < 2:
        return list(groups.values())
    similarity = _word_similarity(terms)
    if vectors is not None:
        similarity *= 1 - _MEANING_SHARE
        similarity += (_MEANING_SHARE * vectors) @ vectors.T
    _, session = np.unique(sessions, return_inverse=True)
    similarity[session[:, None] == session] += _SAME_SESSION_BONUS
    distances = np.maximum(1 - squareform(similarity, checks=False), 0)
    floor = _MIN_SIMILARITY_BY_WORDS if vectors is None else _MIN_SIMILARITY
    for merged, (left, right, distance, size) in enumerate(linkage(distances, "average"), len(terms)):
        if 1 - distance >= floor and size <= MAX_MEMBERS and int(left) in groups and int(right) in groups:
            groups[merged] = groups.pop(int(left)) + groups.pop(int(right))
    return sorted(sorted(group) for group in groups.values())


def _word_similarity(terms: Sequence[Sequence[str]]) -> Vectors:
    """The cosine of TF-IDF rows."""
    from scipy.sparse import csr_array

    columns: dict[str, int] = {}
    cells = [(row, columns.setdefault(term, len(columns))) for row, own in enumerate(terms) for term in sorted({*own})]
    if not cells:
        return np.zeros((len(terms), len(terms)), np.float32)
    rows, cols = np.array(cells).T
    # Smoothed, so that a shared word still counts when there are only two statements.
    weights = np.log((len(terms) + 10) / np.bincount(cols))[cols]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    matrix = csr_array((weights.astype(np.float32), (rows, cols)), shape=(len(terms), len(columns)))
    similarity: Vectors = (matrix @ matrix.T).toarray()
    return similarity
