"""Reading a text file."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from etascope.errors import EtascopeError, LimitError
from etascope.formats.files import PathLike


def read_text(path: PathLike, most_bytes: int) -> str:
    try:
        with Path(path).open("rb") as file:
            content = file.read(most_bytes + 1) if os.fstat(file.fileno()).st_size <= most_bytes else None
    except OSError as error:
        raise EtascopeError(f"{path} cannot be read: {error.strerror}.") from None
    if content is None or len(content) > most_bytes:
        raise LimitError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB.")
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in str(decoded):
        raise EtascopeError(f"{path} is not a text file.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")
