"""What the source folders hold: their files and names, and those that git remembers them to have lost."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from nightfold.memory.errors import NotFound
from nightfold.memory.progress import Progress
from nightfold.memory.store import Store
from nightfold.memory.symlinks import leads_out

_NOT_SOURCE = {"node_modules", "__pycache__", "venv", "site-packages"}
_PROSE = (".md", ".rst", ".txt", ".adoc")  # It may be as far out of date as the notes, or be the notes.
_MOST_BYTES = 2_000_000
_COMMITS, _GIT_SECONDS = 300, 20
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DEFINED = re.compile(
    r"^[ \t]*(?:[a-z]+(?:\(\w+\))? ){0,4}(?:def|class|function|fn|func(?: \([^)\n]*\))?|struct|interface|enum|trait"
    r"|type|record) ([A-Za-z_]\w*)|^(?:export )?(?:const )?([A-Za-z_]\w*)(?:: [^=\n]+)? = "
    r"|^[ \t]*(?:public|private|protected|internal) [^=(\n]* (\w+)\(",
    re.MULTILINE | re.ASCII,
)
_MOVE = re.compile(r"^(?:D|R\d+)\t([^\t\n]+)(?:\t([^\t\n]+))?$", re.MULTILINE)


@dataclass
class SourceTree:
    roots: Sequence[Path]
    files: dict[str, list[str]] = field(default_factory=dict)  # By name: paths that start with their folder's name.
    folders: set[str] = field(default_factory=set)  # Every tail of every folder's path.
    words: set[str] = field(default_factory=set)
    defined: dict[str, str] = field(default_factory=dict)  # By symbol: a file that defines it.
    lost_files: dict[str, str] = field(default_factory=dict)  # By every tail of the old path: the new one, or empty.
    lost_symbols: set[str] = field(default_factory=set)

    def has_file(self, name: str) -> bool:
        """By its whole path or any tail of it. What git ignores is not listed, but is there all the same."""
        listed = self.files.get(name.rpartition("/")[2], ())
        if any(f"/{path}".endswith(f"/{name}") for path in listed):
            return True
        return any((base / name).exists() for root in self.roots for base in (root, root.parent))


def source_folders(store: Store) -> list[Path]:
    """A relative one starts from the vault."""
    roots = [(store.vault.root / Path(name).expanduser()).resolve() for name in store.settings.source_dirs]
    if missing := [root for root in roots if not root.is_dir()]:
        raise NotFound(f"source_dirs names {missing[0]}, which is not a folder. No note was checked.")
    return roots


def read_tree(roots: Sequence[Path], progress: Progress) -> SourceTree:
    tree = SourceTree(roots)
    for root in roots:
        if not (paths := _list_files(root)):  # A disk that is not mounted would make every name look gone.
            raise NotFound(f"source_dirs names {root}, which holds no file. No note was checked.")
        for done, path in enumerate(paths):
            progress("Reading the source", done, len(paths))
            _add_file(tree, root, path)
        _add_losses(tree, root)
    return tree


def _tails(path: str) -> Iterator[str]:
    parts = PurePosixPath(path).parts
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _add_file(tree: SourceTree, root: Path, path: str) -> None:
    whole = PurePosixPath(root.name, path)
    tree.files.setdefault(whole.name, []).append(str(whole))
    tree.folders.update(tail for folder in whole.parents for tail in _tails(str(folder)))
    tree.words.update(_WORD.findall(str(whole)))
    if leads_out(root / path, root):
        return
    with suppress(OSError):
        if whole.suffix not in _PROSE and (root / path).stat().st_size <= _MOST_BYTES:
            text = (root / path).read_bytes().decode(errors="replace")
            if "\0" not in text:
                tree.words.update(_WORD.findall(text))
                tree.defined.update(dict.fromkeys(_definitions(text), str(whole)))


def _definitions(code: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINED.findall(code)}


def _list_files(root: Path) -> list[str]:
    paths = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate").split("\0")
    if not any(paths) or any((root / path).is_dir() for path in paths if path):  # git does not enter a submodule.
        paths = []
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if not name.startswith(".") and name not in _NOT_SOURCE]
            paths += [Path(folder, name).relative_to(root).as_posix() for name in names]
    return sorted(path for path in paths if (root / path).is_file())


def _add_losses(tree: SourceTree, root: Path) -> None:
    """From the latest commits, and from what is not committed yet."""
    for past in (("log", f"-{_COMMITS}", "--format=", "--reverse"), ("diff", "HEAD")):
        for old, new in _MOVE.findall(_git(root, *past, "--relative", "--name-status", "-M", "--", ".")):
            tree.lost_files.update(dict.fromkeys(_tails(f"{root.name}/{old}"), new and f"{root.name}/{new}"))
        patch = _git(root, *past, "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--", ".", ":!*.md")
        tree.lost_symbols |= _definitions("\n".join(re.findall(r"^-(.{0,300})", patch, re.MULTILINE)))


def _git(root: Path, *arguments: str) -> str:
    """Empty if git is missing or slow, or the folder is in no repository."""
    command = ["git", "--no-optional-locks", "-c", "core.quotePath=false", "-C", str(root), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")
