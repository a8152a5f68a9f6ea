"""Effective resistance, estimated by random projection and conjugate gradients (Spielman and Srivastava)."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nightfold.graph.downscale import Pair

Floats = NDArray[np.float64]

_PROJECTIONS = 32  # An estimate is then typically within a quarter of the true value.
_TOLERANCE = 1e-2  # Of the residual, which is then far below the projection's error.
_MOST_ITERATIONS = 200


def random_signs(pairs: Sequence[Pair], seed: int) -> NDArray[np.int8]:
    """A row for each edge, from a hash of its names: other edges come and go without changing its luck."""
    digests = (hashlib.blake2b(f"{seed} {a} {b}".encode(), digest_size=_PROJECTIONS // 8).digest() for a, b in pairs)
    bits = np.unpackbits(np.frombuffer(b"".join(digests), np.uint8)).reshape(-1, _PROJECTIONS)
    return np.where(bits, 1, -1).astype(np.int8)


def leverages(
    ends: NDArray[np.int64], weights: Floats, signs: NDArray[np.int8], pulse: Callable[[], None] = lambda: None
) -> Floats:
    """Weight times resistance: the share of a current between its ends that each edge carries. A bridge has 1."""
    roots, rows = np.sqrt(weights), np.arange(len(ends))
    incidence = sparse.csr_array((np.r_[roots, -roots], (np.r_[rows, rows], ends.T.ravel())))
    laplacian = (incidence.T @ incidence).tocsr()
    potentials = _solve(laplacian, incidence.T @ signs.astype(np.float64), pulse)
    return np.asarray(np.square(incidence @ potentials).mean(axis=1), np.float64)


def _solve(laplacian: sparse.csr_array, currents: Floats, pulse: Callable[[], None]) -> Floats:
    """With Jacobi's preconditioner. SciPy's `cg` takes one column at a time, and cannot share the matrix's pass."""

    def dots(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.maximum(np.einsum("ij,ij->j", a, b), 1e-300))

    diagonal = np.maximum(laplacian.diagonal(), 1e-12)[:, None]
    solution, residual = np.zeros_like(currents), currents.copy()
    direction = residual / diagonal
    size = first = dots(residual, direction)
    for _ in range(_MOST_ITERATIONS):
        if not (unsolved := size > first * _TOLERANCE**2).any():
            break
        pulse()
        image = laplacian @ direction
        step = unsolved * size / dots(direction, image)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        size, before = dots(residual, scaled), size
        direction = scaled + size / before * direction
    return solution
