"""The Exposure page, and the controls that choose a measure."""

from collections.abc import Sequence

from PySide6.QtWidgets import QHBoxLayout, QWidget

from etascope.analyses.answer import Answer, TextTable
from etascope.analyses.exposure.analysis import EXPOSURE
from etascope.analyses.shared.questions import WINDOWS
from etascope.figures.drawing import Drawing
from etascope.metrics.measures import METRICS
from etascope.project.reading.population_rows import covariate_names
from etascope_app import glossary
from etascope_app.session import Session
from etascope_app.views.result_page import ResultPage, side_by_side
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import STRETCH, holder, label, row
from etascope_app.widgets.fields import CellChoice, CellField, with_suggestions
from etascope_app.widgets.table import brought_forward

WINDOW_TIP = (
    "Steady state, Last interval, First dose, Whole course, Day 3, Week 2, or from and to: 0 to 24, 0 to inf."
)
LEVEL_TIP = "For times above, below or within: a level (4), a range (2 to 3), or MIC."
UNBOUND_TIP = "The share of a drug's concentration that is not bound to protein. It multiplies the output."


def measure_controls(session: Session, *more: QWidget | None) -> QHBoxLayout:
    measure = CellChoice(
        session,
        ("exposure", "measure"),
        "Measure",
        "What to measure in each subject. In the list, point at one for its definition.",
        lambda: [each.name for each in METRICS],
    )
    output = CellChoice(
        session, ("view", "output"), "Measured output", "What is measured.", session.output_names
    )
    window = CellField(session, ("exposure", "window"), "Window", WINDOW_TIP)
    window.setFixedWidth(120)
    level = CellField(session, ("exposure", "level"), "Level", LEVEL_TIP, 8)
    unbound = CellField(session, ("exposure", "unbound"), "Unbound fraction", UNBOUND_TIP, 4, "1")
    for_level = holder(row(label("Unbound"), unbound), compact=True)

    def show_what_applies() -> None:
        entered = session.project.exposure
        output.setVisible(output.count() > 1)
        for_level.setVisible(bool(entered.level.strip() or entered.unbound.strip()))

    session.changed.connect(show_what_applies)
    times = with_suggestions(window, WINDOWS)
    return row(measure, output, label("over"), times, label("Level"), level, for_level, *more)


class ExposurePage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, EXPOSURE, tips=glossary.EXPOSURE, exported="each subject's values")
        session = self.session
        against = CellChoice(
            session,
            ("exposure", "against"),
            "Plot against",
            "Boxes, or each subject against a covariate.",
            lambda: covariate_names(session.project, session.model),
            "Boxes",
        )
        controls = measure_controls(session, label("Plot"), against, STRETCH, *self.table_buttons)
        self.arrange([controls], side_by_side(self.plot, self.table, (4, 6)))

    def shown_figure(self, answer: Answer) -> Drawing:
        return answer.figures[-1]

    def shown_cells(self, table: TextTable) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        return brought_forward(table, ("Ratio to",), "Regimen")

    def draw(self) -> None:
        self.plot.setVisible(not self.feed.result or bool(self.feed.result.figures))
