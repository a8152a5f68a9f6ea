"""Finds the sequences of actions that several sessions share, by growing frequent prefixes (as PrefixSpan does)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from nightfold.consolidation.procedural.actions import LEAST_STEPS, Action

LEAST_SESSIONS = 3
_MOST_STEPS = 10
_MOST_BETWEEN = 2  # Other actions between one step and the next.
_LEAST_TELLING = 2
_MOST_PREFIXES = 20_000  # Long runs that repeat have exponentially many.
_SAME_STEP, _SAME_PROCEDURE = 0.5, 0.5

Steps = tuple[str, ...]
_Places = dict[tuple[int, int], tuple[int, ...]]  # By run and last position: the position of each step.


@dataclass(frozen=True)
class Run:
    session: str  # Its path.
    actions: Sequence[Action]


@dataclass(frozen=True)
class Procedure:
    steps: Steps
    taken: dict[str, list[Action]]  # By session, in the order of the runs.


class Procedures:
    """`known` are those found on earlier nights. Their keys stay in use, and their variants are not found again."""

    def __init__(self, runs: Sequence[Run], known: Iterable[Steps], pulse: Callable[[], None]) -> None:
        self._runs, self._known, self._pulse = runs, list(known), pulse
        self._wordings: dict[str, list[str]] = defaultdict(list)  # By verb.
        for key in dict.fromkeys(key for steps in self._known for key in steps):
            self._wordings[key.split()[0]].append(key)
        self._keys = [[self._key(action) for action in run.actions] for run in runs]
        self._starts: dict[str, _Places] = defaultdict(dict)
        for run, keys in enumerate(self._keys):
            for place, key in enumerate(keys):
                self._starts[key][run, place] = (place,)

    def _key(self, action: Action) -> str:
        """Written steps are one if they have the same verb and half of their other words."""
        if not action.is_written:
            return action.key
        self._pulse()
        verb, *rest = action.key.split()
        if action.key in (wordings := self._wordings[verb]):
            return action.key
        for key in wordings:
            if len((other := set(key.split()[1:])) & {*rest}) >= _SAME_STEP * len(other | {*rest}):
                return key
        wordings.append(action.key)
        return action.key

    def follow(self, steps: Steps) -> Procedure:
        """Every session that took these steps."""
        places = self._starts[steps[0]]
        for step in steps[1:]:
            places = self._next(places).get(step, {})
        return self._procedure(steps, places)

    def new(self) -> Iterator[Procedure]:
        """Those that explain most first, each unlike all before it."""
        found = [self._procedure(steps, places) for steps, places in self._frequent()]
        earlier = [set(steps) for steps in self._known]
        for procedure in sorted(found, key=lambda p: (-len(p.steps), -len(p.taken), p.steps)):
            example = next(iter(procedure.taken.values()))
            telling = {step for step, action in zip(procedure.steps, example, strict=True) if action.is_telling}
            if len(telling) >= _LEAST_TELLING and all(
                len(telling & other) <= _SAME_PROCEDURE * len(telling) for other in earlier
            ):
                earlier.append(set(procedure.steps))
                yield procedure

    def _frequent(self) -> Iterator[tuple[Steps, _Places]]:
        """Depth first and nearest step first, so that the fullest sequences come before the limit does."""
        starts = {key: places for key, places in self._starts.items() if self._is_frequent(places)}
        for first, found in starts.items():
            growing: list[tuple[Steps, _Places]] = [((first,), found)]
            for _ in range(max(_MOST_PREFIXES // len(starts), _MOST_STEPS)):
                if not growing:
                    break
                self._pulse()
                steps, places = growing.pop()
                if len(steps) >= LEAST_STEPS:
                    yield steps, places
                following = self._next(places) if len(steps) < _MOST_STEPS else {}
                growing += [
                    ((*steps, key), further)
                    for key, further in reversed(following.items())
                    if key not in steps and self._is_frequent(further)
                ]

    def _next(self, places: _Places) -> dict[str, _Places]:
        following: dict[str, _Places] = defaultdict(dict)
        for (run, last), positions in places.items():
            for place, key in enumerate(self._keys[run][last + 1 : last + 2 + _MOST_BETWEEN], last + 1):
                following[key][run, place] = (*positions, place)
        return following

    def _is_frequent(self, places: _Places) -> bool:
        return len({self._runs[run].session for run, _ in places}) >= LEAST_SESSIONS

    def _procedure(self, steps: Steps, places: _Places) -> Procedure:
        taken: dict[str, list[Action]] = {}
        for (run, _), positions in sorted(places.items()):
            taken.setdefault(self._runs[run].session, [self._runs[run].actions[place] for place in positions])
        return Procedure(steps, taken)
