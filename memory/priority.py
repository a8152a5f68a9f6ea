"""Heavy work gives way to whatever the machine's owner is doing."""

from __future__ import annotations

import sys
from contextlib import suppress

import psutil

_LOWEST = 19


def lower_priority(pid: int | None = None, niceness: int = _LOWEST) -> None:
    """Of this process, unless another is given."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if sys.platform == "win32":
            level = psutil.IDLE_PRIORITY_CLASS if niceness == _LOWEST else psutil.BELOW_NORMAL_PRIORITY_CLASS
            process.nice(level)
            for child in process.children():  # A virtual environment's python.exe only launches the real one.
                child.nice(level)
        else:
            process.nice(niceness)
