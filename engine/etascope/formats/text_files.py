"""Reading a text file."""

import os
from pathlib import Path

from etascope.core.errors import EtascopeError, LimitError
from etascope.formats.files import PathLike


def read_text(path: PathLike, most_bytes: int) -> str:
    """Text that a user brings: as its byte-order mark says, or else UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit

    content = _read_bytes(path, most_bytes)
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise EtascopeError(f"{path} is not a text file.")
    return _with_plain_line_ends(text)


def read_utf8(path: PathLike, most_bytes: int) -> str:
    """One of Etascope's own files, which are always UTF-8. An editor may have added a byte-order mark."""
    try:
        return _with_plain_line_ends(_read_bytes(path, most_bytes).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EtascopeError(f"{path} is not UTF-8 text: see line {line}. Save it as UTF-8.") from None


def _read_bytes(path: PathLike, most_bytes: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(most_bytes + 1) if os.fstat(file.fileno()).st_size <= most_bytes else None
    except OSError as error:
        raise EtascopeError(f"{path} cannot be read: {error.strerror}.") from None
    if content is None or len(content) > most_bytes:
        raise LimitError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB.")
    return content


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
