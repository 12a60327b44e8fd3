"""The Model page: the parameters, their variability, the structure and the residual error."""

from PySide6.QtWidgets import QScrollArea

from etascope_app.editors.covariates import LevelSection, MissingSection
from etascope_app.editors.parameters import ParameterSection, ResidualSection
from etascope_app.editors.structure import StructureSection
from etascope_app.editors.units import UnitSection
from etascope_app.editors.variability import VariabilitySection
from etascope_app.widgets.basics import STRETCH, column, scrolling
from etascope_app.workers.live_answer import LiveAnswer


def model_page(profiles: LiveAnswer) -> QScrollArea:
    sections = (
        MissingSection,
        ParameterSection,
        VariabilitySection,
        LevelSection,
        StructureSection,
        ResidualSection,
        UnitSection,
    )
    return scrolling(
        column(*(section(profiles.session) for section in sections), STRETCH, margin=10, spacing=10)
    )
