"""The lines of a SpecStory message that is still being read."""

from __future__ import annotations

_OPENING_LINES = 3  # These tell a tool call from prose.


class Message:
    """Whether it ends inside code is asked at each line that could end it, so that is read from a short outline."""

    def __init__(self, *lines: str) -> None:
        self.lines: list[str] = []
        self._fences: list[str] = []  # Its opening, and each fence with the last words before it.
        self._since: list[str] = []
        for line in lines:
            self.append(line)

    def __bool__(self) -> bool:
        return bool(self.lines)

    def append(self, line: str) -> None:
        self.lines.append(line)
        if len(self.lines) <= _OPENING_LINES or "```" in line or "~~~" in line:
            self._fences += [*self._since, line]
            self._since = []
        elif line.strip():
            self._since = [line]
        elif len(self._since) < _OPENING_LINES:
            self._since.append(line)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def outline(self) -> str:
        """With the same opening, fences and last words as the text."""
        return "\n".join([*self._fences, *self._since]).rstrip()
