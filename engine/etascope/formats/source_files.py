"""The files that a project or a model is read from, which no export may replace."""

from pathlib import Path

from etascope.core.errors import EtascopeError
from etascope.formats.library.bundled import locate
from etascope.formats.models.registry import format_of
from etascope.formats.project_file import SUFFIX, is_project


def source_files(path: Path) -> list[Path]:
    """The file itself, or the library's of that name, with the data and results that belong to it."""
    path = locate(path)
    if is_project(path) or not path.is_file():
        return [path]
    return [path, *format_of(path).companion_files(path)]


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse to export over an input, by whatever name or link it is reached, or over any project."""
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise EtascopeError(f"{out} is an input. Choose another name for the result.")
    if out.suffix.lower() == SUFFIX:
        raise EtascopeError(f"{out} is a project's name. Choose another name for the result.")
