"""Population pharmacokinetics in plain numpy. See docs/python.md."""

from etascope.analyses.registry import ask
from etascope.core.errors import EtascopeError, LimitError, ModelError, TableError
from etascope.formats.models.nonmem.format import read_nonmem
from etascope.formats.models.registry import read_model
from etascope.formats.project_file import read_project
from etascope.formats.tables.event_table import read_events
from etascope.language.reading.reader import parse_model
from etascope.metrics.exposure import exposure
from etascope.population.derived import Derived
from etascope.population.design import ByDose, ByTime, Population, Step
from etascope.population.distributions import Categorical, Fixed, Groups, LogNormal, Normal, Uniform
from etascope.population.uncertainty import Covariance, DrawTable, StandardErrors, draw_parameters
from etascope.simulation.run import UnsolvedWarning
from etascope.simulation.simulate import simulate
from etascope.simulation.tabular_run import TabularRun as Run

__all__ = [
    "ByDose",
    "ByTime",
    "Categorical",
    "Covariance",
    "Derived",
    "DrawTable",
    "EtascopeError",
    "Fixed",
    "Groups",
    "LimitError",
    "LogNormal",
    "ModelError",
    "Normal",
    "Population",
    "Run",
    "StandardErrors",
    "Step",
    "TableError",
    "Uniform",
    "UnsolvedWarning",
    "ask",
    "draw_parameters",
    "exposure",
    "parse_model",
    "read_events",
    "read_model",
    "read_nonmem",
    "read_project",
    "simulate",
]
