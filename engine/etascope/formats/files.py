"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etascope.errors import EtascopeError

PathLike = str | os.PathLike[str]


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
