"""Model files."""

from pathlib import Path
from typing import TYPE_CHECKING

from etascope.formats.files import PathLike
from etascope.formats.models.nonmem.stream import is_control_stream
from etascope.formats.text_files import read_text
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.population.correlation import check_correlations

if TYPE_CHECKING:
    from etascope.formats.models.nonmem.run import NonmemRun

MAX_MODEL_BYTES = 1_000_000


def read_nonmem(path: PathLike) -> "NonmemRun":
    """Read a control stream with its estimates and its data."""
    from etascope.formats.models.nonmem.run import read_nonmem

    return read_nonmem(path)


def nonmem_run(path: Path) -> "NonmemRun | None":
    """The run, if the file is a control stream."""
    if path.is_file() and is_control_stream(read_text(path, MAX_MODEL_BYTES)):
        return read_nonmem(path)
    return None


def read_model(path: PathLike) -> Model:
    """Read and check a model in the rxode2/nlmixr2 language, or the model of a NONMEM control stream."""
    text = read_text(path, MAX_MODEL_BYTES)
    if is_control_stream(text):
        return read_nonmem(path).model
    model = parse_model(text)
    check_correlations(model)
    return model
