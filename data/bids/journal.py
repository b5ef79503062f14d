"""The journal: the record of a sitting, from which its events files are made.

A line is a CRC-32 in hexadecimal, a space, and a JSON object. Lines are only ever added.
"""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..io.durable import append_whole, write_whole

JOURNAL_FORMAT = 1

type Entry = dict[str, Any]


def read_journal(path: Path) -> list[Entry]:
    """Every whole entry. A torn last line is passed over, and any other damage is refused."""
    return _scan(path)[0]


class Journal:
    """A journal open for adding to. The caller holds the participant's lock."""

    def __init__(self, path: Path, sync: bool = True) -> None:
        self.path, self._sync = path, sync
        self._checked = False

    def append(self, entry: Mapping[str, Any]) -> None:
        """When this returns, the entry is on the disk. If it raises, the journal is as it was."""
        if not self._checked:
            self._mend()
        append_whole(self.path, _line(entry), self._sync)

    def _mend(self) -> None:
        whole = _scan(self.path)[1] if self.path.exists() else b""
        if not whole:
            write_whole(self.path, _line({"journal_format": JOURNAL_FORMAT}), self._sync)
        else:
            os.truncate(self.path, len(whole))
            if not whole.endswith(b"\n"):
                append_whole(self.path, b"\n", self._sync)
        self._checked = True


def _line(entry: Mapping[str, Any]) -> bytes:
    body = json.dumps(entry, allow_nan=False, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(body), body)


def _scan(path: Path) -> tuple[list[Entry], bytes]:
    """The entries, and the bytes that hold them."""
    lines = path.read_bytes().splitlines(keepends=True)
    entries = []
    for number, line in enumerate(lines, 1):
        check, _, body = line.rstrip(b"\r\n").partition(b" ")
        if body and check == b"%08x" % zlib.crc32(body):
            entries.append(json.loads(body))
        # A write cut short has no line end. After a power cut it may hold zeros instead.
        elif number < len(lines) or (line.endswith(b"\n") and b"\0" not in line):
            raise InputError(
                f"{path}, line {number}: the journal was damaged or edited. Restore it from a "
                "backup, or go on under a new --session."
            )
    if entries and entries[0].get("journal_format") != JOURNAL_FORMAT:
        raise InputError(f"{path}: it is from a newer unbraid, or has lost its first line.")
    return entries[1:], b"".join(lines[: len(entries)])
