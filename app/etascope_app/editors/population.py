"""The Population page: the covariates of the simulated subjects, and their effects."""

from PySide6.QtWidgets import QScrollArea

from etascope.formats.tables.imports import Use
from etascope.project.document import CorrelationRow, CovariateRow, StepRow
from etascope.project.reading.population_rows import DISTRIBUTIONS, covariate_names
from etascope_app.editors.covariates import CovariateEffectSection, MissingSection
from etascope_app.editors.stored_table import StoredTableEditor
from etascope_app.editors.study_data import StudyDataSection
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, column, label, row, scrolling
from etascope_app.widgets.fields import CellChoice
from etascope_app.widgets.sheet import Sheet, SheetColumn
from etascope_app.widgets.titled_sheet import titled_sheet

_VALUE_TIP = (
    "The value, mean or median. Categorical: male 55, female 45. Groups: how many. "
    "For an equation: the names of its inputs, if they are not AGE, WT, HT (cm), SCR and SEX."
)
_FIRST_COVARIATE = (
    "No covariates yet. Type one in the row above, such as WT, Normal, 70, 15. "
    "Then add its effect on a parameter below."
)
_LIMIT_TIP = "Values beyond it are drawn again. For an equation it is a cap."


def population_page(session: Session) -> QScrollArea:
    def names() -> list[str]:
        return covariate_names(session.project, session.model)

    covariates = [
        SheetColumn("name", "Name", "As the model text spells it.", width=6),
        SheetColumn(
            "distribution",
            "Distribution",
            "How it is spread, or the equation that gives it.",
            options=lambda: DISTRIBUTIONS,
            width=12,
        ),
        SheetColumn("value", "Value", _VALUE_TIP, aliases=("mean", "median"), width=6),
        SheetColumn(
            "spread",
            "SD, CV",
            "The SD; or, beside a median, the CV in percent.",
            aliases=("sd", "cv"),
            width=5,
        ),
        SheetColumn("low", "Min", _LIMIT_TIP, width=4),
        SheetColumn("high", "Max", _LIMIT_TIP, width=4),
    ]
    correlations = [
        SheetColumn("first", "Covariate", "One that is drawn from a distribution.", options=names),
        SheetColumn("second", "With", "Another such covariate.", options=names),
        SheetColumn("value", "Correlation", "From -1 to 1, between the normal scores behind them."),
    ]
    steps = [
        SheetColumn("name", "Covariate", "The covariate that changes.", options=names),
        SheetColumn("time", "From time", "When it changes.", lambda: session.unit("time")),
        SheetColumn("value", "Becomes", "A value, or a factor on each subject's starting value: ×0.5."),
    ]
    carry_tip = (
        "For a table of events on the command line: a row's value holds from it on (locf), "
        "or up to it (nocb)."
    )
    return scrolling(
        column(
            MissingSection(session),
            titled_sheet(
                "Covariates",
                Sheet(
                    session,
                    ("population", "covariates"),
                    "Covariates",
                    CovariateRow(),
                    covariates,
                    hint=_FIRST_COVARIATE,
                ),
                6,
            ),
            CovariateEffectSection(session),
            titled_sheet(
                "Correlations",
                Sheet(
                    session,
                    ("population", "correlations"),
                    "Covariate correlations",
                    CorrelationRow(),
                    correlations,
                    hint="To correlate two covariates, name them above.",
                ),
                2,
            ),
            titled_sheet(
                "Changes over time",
                Sheet(
                    session,
                    ("population", "steps"),
                    "Changes over time",
                    StepRow(),
                    steps,
                    hint="To change a covariate at some time, name it above.",
                ),
                2,
            ),
            StoredTableEditor(
                session,
                ("population", "table"),
                Use.COVARIATES,
                "A row for each real person. Each subject gets one whole row, at random.",
            ),
            StudyDataSection(session),
            row(
                label("Between rows", "muted"),
                CellChoice(session, ("carry",), "Carry", carry_tip, lambda: ["locf", "nocb"]),
                STRETCH,
            ),
            STRETCH,
            margin=12,
            spacing=12,
        )
    )
