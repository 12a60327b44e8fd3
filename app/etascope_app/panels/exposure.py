"""The Exposure and Sensitivity pages, which ask about the same measure."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QWidget

from etascope.numbers import format_number
from etascope.project.exposure_view import ExposureView, exposure_view
from etascope.project.population_rows import covariate_names
from etascope.project.questions import WINDOWS, Measure
from etascope.project.sensitivity import Sensitivity
from etascope_app.glossary import EXPOSURE
from etascope_app.panels.view import View, side_by_side
from etascope_app.plots.comparisons import BoxPlot
from etascope_app.plots.scatter import ScatterPlots, Scatters
from etascope_app.plots.sensitivity import SensitivityPlot
from etascope_app.state.jobs import sensitivity_or_average
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.basics import STRETCH, IconButton, column, holder, label, row, scrolling
from etascope_app.widgets.fields import CellChoice, CellField, with_suggestions
from etascope_app.widgets.table import ResultTable, brought_forward

WINDOW_TIP = "Steady state, Last interval, First dose, Whole plot, Day 3, Week 2, or from and to: 0 to 24."
LEVEL_TIP = "For times above, below or within: a level (4), a range (2 to 3), or MIC."


def _question(session: Session, *more: QWidget | None) -> QHBoxLayout:
    measure = CellChoice(
        session,
        ("exposure", "measure"),
        "Measure",
        "What to measure in each subject. In the list, point at one for its definition.",
        lambda: list(Measure),
    )
    window = CellField(session, ("exposure", "window"), "Window", WINDOW_TIP)
    window.setFixedWidth(120)
    level = CellField(session, ("exposure", "level"), "Level", LEVEL_TIP, 8)
    return row(measure, label("over"), with_suggestions(window, WINDOWS), label("Level"), level, *more)


class ExposurePage(View):
    def __init__(self, session: Session, worker: Worker, export: Callable[[], None]) -> None:
        super().__init__(session, worker, exposure_view, "exposure")
        self.boxes, self.scatter, self.table = (
            BoxPlot("Box plot"),
            ScatterPlots("Exposure against a covariate"),
            ResultTable("Exposure table", EXPOSURE),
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
        self.arrange([controls], side_by_side(holder(column(self.boxes, self.scatter)), self.table, (4, 6)))
        self.draw()

    def draw(self) -> None:
        result: ExposureView | None = self.feed.result
        scatter = (
            Scatters([result.scatter], result.regimens, result.project.view.subject)
            if result and result.scatter
            else None
        )
        self.boxes.setVisible(scatter is None)
        self.scatter.setVisible(scatter is not None)
        self.boxes.show_result(None if scatter else result)
        self.scatter.show_result(scatter)
        self.table.show_cells(
            *(brought_forward(result.table, ("Ratio to",), "Regimen") if result else ((), ()))
        )
        if result and (study := self.session.checked.study):
            self.table.context = {"Window": study.question.window.name}


class SensitivityPage(View):
    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(session, worker, sensitivity_or_average, "exposure", "sensitivity")
        self.plot, self._about = SensitivityPlot("Tornado and forest plots"), label(role="muted", wrap=True)
        change = CellField(
            session, ("sensitivity",), "Change", "How far each parameter is moved, down and up.", 3
        )
        self.arrange(
            [_question(session, label("Parameters ±"), change, label("%"), STRETCH), self._about],
            scrolling(column(self.plot)),
        )

    def draw(self) -> None:
        result: Sensitivity | None = self.feed.result
        self.plot.show_result(result)
        self._about.setText(
            f"Typical subject{f' ({result.subject})' * bool(result.subject)}, reference regimen: "
            f"{result.heading} = {format_number(result.typical, 4)}"
            if result
            else ""
        )
