"""Decides which of a note's names are gone from the source. Absence is not enough: it may be another program's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath

from nightfold.consolidation.chores.code_names import CodeName
from nightfold.consolidation.chores.source_tree import SourceTree

_CODE = frozenset({
    "py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "go", "rs", "c", "h", "cc", "cpp", "hpp",
    "cs", "java", "kt", "scala", "swift", "rb", "php", "ex", "exs", "lua", "sh", "sql",
})  # fmt: skip
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")  # A single word could be anything.
_ALIKE = 0.8


@dataclass(frozen=True)
class Gone:
    mention: CodeName
    reason: str  # Why it is taken to have been in this source.
    likely: str  # Its new place or name, or empty.


class Judge:
    def __init__(self, tree: SourceTree, once_there: Collection[str]) -> None:
        """`once_there` are the names that an earlier check found."""
        self._tree, self._once_there = tree, once_there

    @cached_property
    def _suffixes(self) -> set[str]:
        return {name.rpartition(".")[2] for name in self._tree.files if "." in name}

    def _is_file(self, name: str) -> bool:
        suffix = name.rpartition(".")[2]
        return "/" in name or name in self._tree.lost_files or ("." in name and suffix in self._suffixes | _CODE)

    def is_own(self, name: str) -> bool:
        """Whether the source has this file, or defines this symbol, and the name is a telling one."""
        if self._is_file(name):
            return self._tree.has_file(name)
        last = name.rpartition(".")[2]
        return last in self._tree.defined and bool(_COMPOUND.search(last) or "." in name)

    def _is_absent(self, name: str) -> bool:
        """A symbol counts as there while any code so much as mentions it."""
        if not self._is_file(name):
            return name.rpartition(".")[2] not in self._tree.words
        is_attribute = name.rpartition(".")[2] not in _CODE and "/" not in name and name not in self._tree.lost_files
        return not self._tree.has_file(name) and (not is_attribute or name in self._once_there)

    def gone(self, names: Sequence[CodeName], *, is_ours: bool) -> Iterator[Gone]:
        """`is_ours` if the note's project is one of the source folders. Each name is given once."""
        own = {mention.name for mention in names if self.is_own(mention.name)}
        absent = {mention.name: mention for mention in reversed(names) if self._is_absent(mention.name)}
        placed = {name for name in absent if self._has_folder(name) or self._why_known(name)}
        strangers = {name for name in absent if self._is_code_file(name)} - placed
        is_about_it = is_ours or len(own) + len(placed) > len(strangers)
        beside_own = {mention.sentence for mention in names if mention.name in own and self._is_code_file(mention.name)}
        is_tied = bool(beside_own) or len(own) > 1  # One symbol in common is a coincidence.
        is_mostly_ours = is_ours or (is_tied and 3 * len(own) > len(absent.keys() - placed))
        for name, mention in reversed(absent.items()):
            likely, reason = self._likely(name), self._why_known(name)
            if not reason and is_about_it:
                reason = self._why_likely(mention, likely, is_mostly_ours, mention.sentence in beside_own)
            if reason and (is_about_it or name in self._once_there):
                yield Gone(mention, reason, likely)

    def _is_code_file(self, name: str) -> bool:
        return self._is_file(name) and name.rpartition(".")[2] in _CODE

    def _has_folder(self, name: str) -> bool:
        """Whether a path starts in a folder of the source, and is of a kind that the source has."""
        first, slash, _ = name.partition("/")
        return bool(slash) and first in self._tree.folders and name.rpartition(".")[2] in self._suffixes & _CODE

    def _why_known(self, name: str) -> str:
        last = name.rpartition(".")[2]
        if name in self._once_there:
            return "An earlier check found it there."
        if name in self._tree.lost_files or (last in self._tree.lost_symbols and _COMPOUND.search(last)):
            return "The git history shows that it was there."
        return ""

    def _why_likely(self, mention: CodeName, likely: str, is_mostly_ours: bool, is_beside_file: bool) -> str:
        """With no record of the name, the note's own context has to tie it to the source."""
        owner, _, last = mention.name.rpartition(".")
        if self._is_file(mention.name):
            return "Its folder is there." if self._has_folder(mention.name) else ""
        if not _COMPOUND.search(last) and not (owner and mention.is_call):
            return ""
        if owner:
            is_class = owner[0].isupper() and owner in self._tree.defined
            return f"`{owner}` is defined there." if is_class else ""
        if is_beside_file and (mention.is_call or likely):
            return "The same sentence names a file that is there."
        return "The note is about this source." if is_mostly_ours and mention.is_call else ""

    def _likely(self, name: str) -> str:
        tree = self._tree
        if not self._is_file(name):
            near = get_close_matches(name.rpartition(".")[2], tree.defined, 1, _ALIKE)
            return f"`{near[0]}` in `{tree.defined[near[0]]}`" if near else ""
        moved, trail = name, set[str]()
        while tree.lost_files.get(moved) and moved not in trail and not tree.has_file(moved):
            trail.add(moved)
            moved = tree.lost_files[moved]
        if tree.has_file(moved):
            return f"`{moved}`"
        path = PurePosixPath(name)
        alike = [path.name] if path.name in tree.files else get_close_matches(path.name, tree.files, 3, _ALIKE)
        places = [place for other in alike for place in tree.files[other]]
        if path.name not in tree.files:  # A new name is believed only in the old folder.
            places = [place for place in places if f"/{PurePosixPath(place).parent}".endswith(f"/{path.parent}")]
        return f"`{places[0]}`" if len(places) == 1 else ""
