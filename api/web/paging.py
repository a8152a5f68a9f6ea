"""One page of a long list."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    last: int


def page_of(items: Sequence[T], number: int, size: int) -> Page[T]:
    """A number past the end gives the last page, since a list may have shrunk."""
    last = max(1, math.ceil(len(items) / size))
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * size : number * size], number, last)
