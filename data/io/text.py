"""Reading a user's file."""

import unicodedata
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ...errors import InputError


def read_bytes(path: Path, limit_mb: int) -> bytes:
    try:
        if path.stat().st_size > limit_mb * 1e6:
            raise InputError(f"{path}: the file passes the limit of {limit_mb} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from None


def decode(content: bytes) -> str:
    """Text as Excel, Windows or an editor saves it."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("this is not a text file. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text)
