"""Population pharmacokinetics in plain numpy. See docs/python.md."""

from etascope.errors import EtascopeError, LimitError, ModelError, TableError
from etascope.formats.model_file import read_model
from etascope.formats.tables import read_events
from etascope.language.reader import parse_model
from etascope.simulation.run import Run, UnsolvedWarning
from etascope.simulation.simulate import simulate

__all__ = [
    "EtascopeError",
    "LimitError",
    "ModelError",
    "Run",
    "TableError",
    "UnsolvedWarning",
    "parse_model",
    "read_events",
    "read_model",
    "simulate",
]
