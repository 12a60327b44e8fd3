"""The rxode2/nlmixr2 language as a model format. It is Etascope's own, so nothing is translated."""

from pathlib import Path
from typing import TYPE_CHECKING

from etascope.formats.models.format import MAX_MODEL_BYTES, ModelFile, ModelFormat
from etascope.formats.text_files import read_text
from etascope.language.reading.reader import parse_model
from etascope.population.correlation import check_correlations

if TYPE_CHECKING:
    from etascope.project.document import Project


def _read(path: Path) -> ModelFile:
    model = parse_model(read_text(path, MAX_MODEL_BYTES))
    check_correlations(model)
    return ModelFile(model)


def _read_project(path: Path) -> "Project":
    from etascope.project.edits.model import project_for

    return project_for(read_text(path, MAX_MODEL_BYTES))


RXODE2 = ModelFormat(
    name="rxode2 or nlmixr2 model",
    suffixes=(".R", ".r", ".txt"),
    recognises=lambda text: True,
    read=_read,
    read_project=_read_project,
)
