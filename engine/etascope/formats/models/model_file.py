"""Model files."""

from pathlib import Path

from etascope.formats.models.format import ModelFile
from etascope.formats.models.registry import read_model, read_model_file

__all__ = ["nonmem_run", "read_model"]


def nonmem_run(path: Path) -> ModelFile | None:
    found = read_model_file(path)
    return found if found.notes else None
