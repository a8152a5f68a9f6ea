"""Where a path really leads. A cloned vault or repository may hold symlinks to anything."""

from __future__ import annotations

import os
from pathlib import Path


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a symlink loop.


def leads_out(path: Path, folder: Path) -> bool:
    """The folder itself may be reached through a symlink."""
    return not real(path).is_relative_to(real(folder))


def is_linked(path: Path, folder: Path) -> bool:
    """Whether there is any symlink on the way from a folder down to a path in it."""
    return real(path) != real(folder) / path.relative_to(folder)
