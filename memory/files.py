"""Bytes on disk: atomic writes, and text in the encodings that editors save."""

from __future__ import annotations

import base64
import codecs
import errno
import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from nightfold.memory.sharing import patiently

_SCRATCH = re.compile(r"\.[0-9a-f]{16}\.tmp")
_SCRATCH_SECONDS = 3_600  # No write that is still alive takes so long.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # Begins with the UTF-16 mark, so it is tried first.
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class Encoding:
    """How a file was saved, so that an edit can save it the same way."""

    codec: str = "utf-8"
    mark: bytes = b""
    is_damaged: bool = False  # Some bytes could not be read, so saving the text would change them.
    has_bare_returns: bool = False  # Its lines end in CR alone, and are read as if they ended in LF.

    def encode(self, text: str) -> bytes:
        return self.mark + (text.replace("\n", "\r") if self.has_bare_returns else text).encode(self.codec)


def decode(data: bytes) -> tuple[str, Encoding]:
    """LF and CRLF are left as they are."""
    text, encoding = _characters(data)
    if "\n" not in text and "\r" in text:
        return text.replace("\r", "\n"), replace(encoding, has_bare_returns=True)
    return text, encoding


def _characters(data: bytes) -> tuple[str, Encoding]:
    """Follow a byte order mark; else UTF-8; else Windows-1252."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            text = data[len(mark) :].decode(codec, errors="replace")
            return text, Encoding(codec, mark, is_damaged="\ufffd" in text and mark + text.encode(codec) != data)
    for codec in ("utf-8", "cp1252"):
        try:
            return data.decode(codec), Encoding(codec)
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1"), Encoding("latin-1")


def checksum(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def write_atomic(path: Path, data: bytes, last_check: Callable[[], None] = lambda: None) -> None:
    """Readers, and a crash at any moment, see the old content or the new. `last_check` may raise to keep the old."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with scratch.open("xb") as file:
            with suppress(FileNotFoundError):  # First, so that a private note's text is never open to others.
                scratch.chmod(path.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        last_check()
        patiently(lambda: scratch.replace(path))
    except BaseException:
        with suppress(OSError):
            scratch.unlink()
        raise
    sync_folder(path.parent)


def remove_old_scratch(folder: Path, names: Iterable[str]) -> None:
    """Of these files, those that `write_atomic` was writing when its process was killed."""
    for name in filter(_SCRATCH.fullmatch, names):
        with suppress(OSError):
            if time.time() - (folder / name).stat().st_mtime > _SCRATCH_SECONDS:
                (folder / name).unlink()


def sync_folder(folder: Path) -> None:
    # The rename is durable only once the folder is flushed. Windows cannot open a folder.
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some mounts cannot, and the write has happened.
                raise
        finally:
            os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
