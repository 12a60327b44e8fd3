"""The files that a project or a model is read from, which no export may replace."""

from pathlib import Path

from etascope.core.errors import EtascopeError
from etascope.formats.library.bundled import locate
from etascope.formats.models.model_file import MAX_MODEL_BYTES
from etascope.formats.models.nonmem.stream import find_file, is_control_stream, read_stream
from etascope.formats.project_file import SUFFIX, is_project
from etascope.formats.text_files import read_text


def source_files(path: Path) -> list[Path]:
    """The file itself or the library's of that name; for a NONMEM run, its data and results too."""
    path = locate(path)
    if is_project(path) or not path.is_file():
        return [path]
    text = read_text(path, MAX_MODEL_BYTES)
    return [path, *_run_files(path, text)] if is_control_stream(text) else [path]


def _run_files(control: Path, text: str) -> list[Path]:
    from etascope.formats.models.nonmem.data import data_name

    stream = read_stream(text)
    names = [f"{control.stem}{ending}" for ending in (".ext", ".cov", ".lst")]
    names += [record.option("FILE") for record in (*stream.all("ESTIMATION"), *stream.all("TABLE"))]
    if stream.all("DATA"):
        names.append(data_name(stream)[0])
    return [file for name in names if name and (file := find_file(control.parent, name))]


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse to export over an input, by whatever name or link it is reached, or over any project."""
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise EtascopeError(f"{out} is an input. Choose another name for the result.")
    if out.suffix.lower() == SUFFIX:
        raise EtascopeError(f"{out} is a project's name. Choose another name for the result.")
