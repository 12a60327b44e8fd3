"""Reading text, and writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from etascope.errors import EtascopeError, LimitError

PathLike = str | os.PathLike[str]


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


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A file to write to, which takes the place of `path` only once the block has succeeded."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            target.open("ab").close()  # Renaming would get round a file's write protection.
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise EtascopeError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
