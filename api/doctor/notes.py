"""Checks of the notes: those that search cannot see, broken front matter, and names that clash on other systems."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from nightfold.api.doctor.finding import Finding, problem
from nightfold.api.doctor.patient import Patient
from nightfold.memory.errors import NightfoldError, NotFound
from nightfold.memory.markdown import frontmatter
from nightfold.memory.unicode import is_unicode
from nightfold.memory.vault import MAX_NOTE_BYTES
from nightfold.memory.wording import counted, sized

_ADVICE = {  # What follows from each fault, and its cure.
    "unreadable_notes": ("Search cannot see {} that cannot be read.", "Give this user read access, or move them out."),
    "oversized_notes": (
        f"Search cannot see {{}} over the limit of {sized(MAX_NOTE_BYTES)}.",
        "Split them. For a long transcript, use `nightfold import` instead.",
    ),
    "binary_notes": ("Search cannot see {} whose text or name is not Unicode.", "Save or rename them as UTF-8."),
    "front_matter": (
        "The front matter of {} is broken, so tags, aliases or dates may be missed.",
        "Correct the YAML. Most often, a value with a colon or a bracket needs quotes.",
    ),
}


def note_files(patient: Patient) -> Iterator[Finding]:
    faults = defaultdict[str, list[str]](list)
    for path, status in sorted(patient.store.vault.scan()):
        if fault := _examine(patient, path, status.st_size):
            faults[fault[0]].append(f"{path}: {fault[1]}")
    for code, items in faults.items():
        message, cure = _ADVICE[code]
        yield problem(code, message.format(counted(len(items), "note")), cure, items)
    if closed := _closed_folders(patient.root):
        message = f"Search cannot see into {counted(len(closed), 'folder')}."
        yield problem("unreadable_folders", message, "Give this user read access.", closed)


def _examine(patient: Patient, path: str, size: int) -> tuple[str, str] | None:
    """The code of the note's fault, and its particulars."""
    if not is_unicode(path):
        return "binary_notes", "its name"
    if size > MAX_NOTE_BYTES:
        return "oversized_notes", sized(size)
    try:
        file = patient.store.vault.read(path)
    except NotFound:  # Deleted since it was listed.
        return None
    except (OSError, NightfoldError) as error:
        return "unreadable_notes", getattr(error, "strerror", None) or str(error)
    if "\0" in file.text:
        return "binary_notes", "binary, or UTF-16 without a byte order mark"
    patient.checksums[path] = file.checksum
    warning = frontmatter.parse(file.text).warning
    return ("front_matter", warning.rpartition(";")[0] or warning) if warning else None


def _closed_folders(root: Path) -> list[str]:
    """A scan passes over these in silence."""
    closed: list[str] = []
    for _, folders, _ in os.walk(root, onerror=lambda error: closed.append(f"{error.filename}: {error.strerror}")):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "lost+found"]
    return closed


def letter_case(patient: Patient) -> Iterator[Finding]:
    spellings = defaultdict[str, set[str]](set)
    for name in {str(part) for path in patient.checksums for part in (path, *PurePosixPath(path).parents)}:
        spellings[unicodedata.normalize("NFC", name).lower()].add(name)
    if clashes := sorted(" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1):
        yield problem(
            "letter_case",
            "Some names differ only in letter case, or in how an accent is encoded. macOS or Windows would keep one.",
            "Rename one of each, with `move_memory` so that its links follow.",
            clashes,
        )
