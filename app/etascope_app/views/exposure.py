"""The Exposure and Sensitivity pages, which ask about the same measure."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QWidget

from etascope.analyses.exposure.analysis import EXPOSURE, ExposureAnswer
from etascope.analyses.sensitivity.analysis import SENSITIVITY, SensitivityAnswer
from etascope.analyses.shared.questions import WINDOWS
from etascope.metrics.measures import METRICS
from etascope.project.reading.population_rows import covariate_names
from etascope_app import glossary
from etascope_app.plots.comparisons import BoxPlot
from etascope_app.plots.scatter import ScatterPlots, Scatters
from etascope_app.plots.sensitivity import SensitivityPlot
from etascope_app.session import Session
from etascope_app.views.result_page import ResultPage, side_by_side
from etascope_app.widgets.basics import STRETCH, IconButton, column, holder, label, row, scrolling
from etascope_app.widgets.fields import CellChoice, CellField, Choice, with_suggestions
from etascope_app.widgets.table import ResultTable, brought_forward
from etascope_app.workers.worker import Worker

WINDOW_TIP = (
    "Steady state, Last interval, First dose, Whole course, Day 3, Week 2, or from and to: 0 to 24, 0 to inf."
)
LEVEL_TIP = "For times above, below or within: a level (4), a range (2 to 3), or MIC."
UNBOUND_TIP = "The share of a drug's concentration that is not bound to protein. It multiplies the output."


def _question(session: Session, *more: QWidget | None) -> QHBoxLayout:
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
    def __init__(self, session: Session, worker: Worker, export: Callable[[], None]) -> None:
        super().__init__(session, worker, EXPOSURE)
        self.boxes, self.scatter, self.table = (
            BoxPlot("Box plot"),
            ScatterPlots("Exposure against a covariate"),
            ResultTable("Exposure table", glossary.EXPOSURE),
        )
        self.scatter.picked.connect(self.select)
        against = CellChoice(
            session,
            ("exposure", "against"),
            "Plot against",
            "Boxes, or each subject against a covariate.",
            lambda: covariate_names(session.project, session.model),
            "Boxes",
        )
        self.outlets = [
            IconButton("copy", "Copy the table", self.table.copy_all),
            IconButton("export", "Export each subject's values…", export),
        ]
        controls = _question(session, label("Plot"), against, STRETCH, *self.outlets)
        self._plots = holder(column(self.boxes, self.scatter))
        self.arrange([controls], side_by_side(self._plots, self.table, (4, 6)))
        self.draw()

    def draw(self) -> None:
        result: ExposureAnswer | None = self.feed.result
        scatter = (
            Scatters([result.scatter], result.regimens, result.subject) if result and result.scatter else None
        )
        self.boxes.setVisible(scatter is None)
        self.scatter.setVisible(scatter is not None)
        self._plots.setVisible(not result or bool(result.boxes))
        self.boxes.show_result(result if result and result.boxes and not scatter else None)
        self.scatter.show_result(scatter)
        self.table.show_cells(
            *(brought_forward(result.tables[0], ("Ratio to",), "Regimen") if result else ((), ()))
        )
        self.table.context = {"Question": self.sentence.text()}


class SensitivityPage(ResultPage):
    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(session, worker, SENSITIVITY)
        self.plot = SensitivityPlot("Tornado and forest plots")
        self.stratum = Choice("Stratum", "The stratum whose typical subject is shown.")
        self.stratum.chosen.connect(lambda _: self.draw())
        self.stratum.hide()
        change = CellField(
            session, ("sensitivity",), "Change", "How far each parameter is moved, down and up.", 3
        )
        controls = _question(session, label("Parameters ±"), change, label("%"), self.stratum, STRETCH)
        self.arrange([controls], scrolling(column(self.plot)))

    def draw(self) -> None:
        result: SensitivityAnswer | None = self.feed.result
        strata = result.strata if result else ()
        self.stratum.offer([each.stratum for each in strata])
        self.stratum.setVisible(any(each.stratum for each in strata))
        shown = strata[self.stratum.currentIndex()] if strata else None
        self.plot.show_result(shown)
        self.state_question(shown.sentence if shown else "")
