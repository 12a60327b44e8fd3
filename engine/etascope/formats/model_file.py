"""Model files."""

from etascope.errors import EtascopeError
from etascope.formats.files import PathLike, read_text
from etascope.formats.nonmem.run import read_nonmem
from etascope.formats.nonmem.stream import is_control_stream
from etascope.language.model import Model
from etascope.language.reader import parse_model
from etascope.population.correlation import check_correlations

MAX_MODEL_BYTES = 1_000_000


def read_model(path: PathLike) -> Model:
    """Read and check a model in the rxode2/nlmixr2 language, or the model of a NONMEM control stream."""
    text = read_text(path, MAX_MODEL_BYTES)
    if is_control_stream(text):
        run = read_nonmem(path)
        if run.translation.layout.dosed != 1:
            raise EtascopeError(
                "This run's default dose compartment is not its first, which a model alone cannot say. "
                "Use read_nonmem(), with its events or its adapt()."
            )
        return run.model
    model = parse_model(text)
    check_correlations(model)
    return model
