"""Commits dream journals to the branch `dreams` with git's plumbing, which touches no work tree, index or HEAD."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from nightfold.memory.wording import clipped, counted

_REF = "refs/heads/dreams"
_SECONDS = 20
# A git hook that runs Nightfold has these set, for a repository that may be another.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class _Refused(Exception):
    pass


def commit_journals(repository: Path, folder: Path) -> list[str]:
    """All that the branch lacks, so a night on which git failed is made up for. Returns warnings."""
    try:
        _commit(repository, folder)
    except (_Refused, OSError, subprocess.TimeoutExpired) as error:
        cause = "git is not installed" if isinstance(error, FileNotFoundError) else str(error).rstrip(".")
        return [f"The journal was not committed to the branch `dreams`: {cause}."]
    return []


def _commit(repository: Path, folder: Path) -> None:
    def git(*arguments: str, given: str = "") -> str:
        return _git(repository, arguments, given)

    if f"branch {_REF}" in git("worktree", "list", "--porcelain").splitlines():
        raise _Refused("it is checked out, and moving it would change that work tree's HEAD")
    try:
        git("var", "GIT_AUTHOR_IDENT")
        git("var", "GIT_COMMITTER_IDENT")
    except _Refused:
        raise _Refused("git has no identity. Set user.name and user.email with `git config`") from None
    tips = dict(line.split() for line in git("for-each-ref", "--format=%(refname) %(objectname)", _REF).splitlines())
    tip = tips.get(_REF, "")
    entries = git("ls-tree", "-z", "--full-tree", tip).split("\0")[:-1] if tip else []
    known = {entry.split("\t", 1)[1] for entry in entries}
    if not (new := sorted(file for file in folder.glob("*.md") if file.name not in known)):
        return
    blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths", given="".join(f"{file}\n" for file in new))
    entries += [f"100644 blob {blob}\t{file.name}" for blob, file in zip(blobs.split(), new, strict=True)]
    tree = git("mktree", "-z", given="".join(f"{entry}\0" for entry in entries))
    subject = f"Add the dream journal {new[0].stem}" if len(new) == 1 else f"Add {counted(len(new), 'dream journal')}"
    commit = git("commit-tree", tree, *(["-p", tip] if tip else []), "-m", subject)
    git("update-ref", _REF, commit, tip)  # It fails if someone has moved the branch meanwhile.


def _git(repository: Path, arguments: tuple[str, ...], given: str) -> str:
    done = subprocess.run(
        ["git", "-C", str(repository), "-c", "user.useConfigOnly=true", *arguments],  # Or git would make up a name.
        input=os.fsencode(given),
        capture_output=True,
        env={name: value for name, value in os.environ.items() if name not in _INHERITED},
        timeout=_SECONDS,
        check=False,
    )
    if done.returncode:
        raise _Refused(clipped(done.stderr.decode(errors="replace").removeprefix("fatal: "), 200))
    return os.fsdecode(done.stdout).rstrip("\n")
