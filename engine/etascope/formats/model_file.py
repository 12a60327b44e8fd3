"""Model files."""

from etascope.formats.files import PathLike, read_text
from etascope.language.model import Model
from etascope.language.reader import parse_model
from etascope.population.correlation import check_correlations

MAX_MODEL_BYTES = 1_000_000


def read_model(path: PathLike) -> Model:
    """Read and check a model in the rxode2/nlmixr2 language."""
    model = parse_model(read_text(path, MAX_MODEL_BYTES))
    check_correlations(model)
    return model
