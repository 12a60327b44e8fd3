"""The Targets page: what the regimens should achieve, and who does."""

from collections.abc import Sequence

from PySide6.QtWidgets import QStackedWidget

from etascope import EtascopeError
from etascope.analyses.answer import TextTable
from etascope.analyses.attainment.analysis import ATTAINMENT
from etascope.analyses.shared.questions import MEASURED, MIC, TRUE, WINDOWS
from etascope.metrics.measures import CAVG, CMAX, METRICS
from etascope.metrics.statistics import CONFIDENCE
from etascope.metrics.windows import LAST, STEADY, Window
from etascope.project.document import MicRow, TargetRow
from etascope_app import glossary
from etascope_app.views.question_parts import (
    LEVEL_TIP,
    UNBOUND_TIP,
    WINDOW_TIP,
    in_subjects,
    on_regimens,
    split_parts,
)
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import STRETCH, chip, describe, label, row
from etascope_app.widgets.fields import CellField
from etascope_app.widgets.sentence import Sentence
from etascope_app.widgets.sheet import Sheet, SheetColumn
from etascope_app.widgets.table import brought_forward

_ROWS = 3
_UNCERTAIN = (f"{CONFIDENCE}% CI", "P(beats")


class TargetsPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(
            services, ATTAINMENT, "Attainment plot", "Attainment table", tips=glossary.ATTAINMENT
        )
        session = self.session
        columns = [
            SheetColumn(
                "measure",
                "Measure",
                "What to measure in each subject.",
                options=lambda: [each.name for each in METRICS],
                width=16,
            ),
            SheetColumn("window", "Window", WINDOW_TIP, options=lambda: WINDOWS, width=14),
            SheetColumn(
                "level",
                "Level",
                f"{LEVEL_TIP} A concentration or an AUC is divided by it.",
                options=lambda: ["", MIC],
            ),
            SheetColumn("low", "At least", "The lower limit of the measure.", row_unit=self._unit),
            SheetColumn("high", "At most", "The upper limit of the measure.", row_unit=self._unit),
            SheetColumn(
                "output",
                "Output",
                "Empty for the model's first.",
                options=session.output_names,
            ),
            SheetColumn(
                "values",
                "Values",
                "True values, as when empty; or as measured in samples, with their residual error.",
                options=lambda: [TRUE, MEASURED],
            ),
            SheetColumn("unbound", "Unbound", UNBOUND_TIP),
        ]
        self.targets = Sheet(
            session,
            ("targets", "rows"),
            "Targets",
            TargetRow(),
            columns,
            lambda rows: self._new_target(),
            hint="No targets yet. Press + or type in the row above.",
        )
        counts = [
            SheetColumn("mic", "MIC", "The MICs at which attainment is shown."),
            SheetColumn(
                "isolates", "Isolates", "Their number, or share.", aliases=("count", "n", "frequency")
            ),
        ]
        self.mics = Sheet(
            session,
            ("targets", "mics"),
            "MIC distribution",
            MicRow(),
            counts,
            hint="Type or paste MICs, with their number of isolates.",
        )
        self._sheets = QStackedWidget()
        for sheet in (self.targets, self.mics):
            self._sheets.addWidget(sheet)
        self._sheets.setFixedHeight((_ROWS + 1) * self.targets.verticalHeader().defaultSectionSize())
        self._tools = self.targets.buttons()
        self._as_mics = chip(
            "MIC distribution",
            "MIC distribution switch",
            "Type or paste MICs, with their number of isolates.",
            self._sheets.setCurrentIndex,
        )
        self._sheets.currentChanged.connect(self._show_sheet)
        self._hint = label(
            "A target is a measure with one or two limits, such as a trough of 10 to 20. "
            "This page then shows the share of subjects who meet all targets.",
            "muted",
            wrap=True,
        )
        describe(
            self.figure_choice, "Plotted target", "The target that the plot shows. The table has them all."
        )
        controls = row(
            label("Goal"),
            CellField(
                session, ("targets", "goal"), "Goal", "The share of subjects who should be on target.", 3
            ),
            label("%  "),
            label("MIC"),
            CellField(
                session,
                ("targets", "mic"),
                "MIC",
                "The minimum inhibitory concentration, for a level that is written as MIC.",
                5,
            ),
            self._as_mics,
            self.figure_choice,
            STRETCH,
            *self._tools,
            *self.table_buttons,
            spacing=4,
        )
        session.replaced.connect(lambda: self._sheets.setCurrentIndex(0))
        question = Sentence(
            session, "Who is on target", in_subjects(session), on_regimens(session), split_parts(session), "."
        )
        self.arrange(question, controls=[controls, self._sheets, self._hint])

    def _new_target(self) -> TargetRow:
        """One that the regimens can answer, about the output in view."""
        study = self.session.checked.study
        names, shown = self.session.output_names(), self.session.project.view.output
        output = shown if shown in names[1:] else ""
        try:
            for arm in study.arms if study else ():
                Window(STEADY).period(arm)
        except EtascopeError:
            return TargetRow(measure=CMAX.name, window=LAST, output=output)
        return TargetRow(measure=CAVG.name, window=STEADY, output=output)

    def _unit(self, row: int) -> str:
        model, question = self.session.model, self.session.checked.question(ATTAINMENT)
        filled = [index for index, each in enumerate(self.session.project.targets.rows) if not each.is_blank]
        if not model or not question or row not in filled:
            return ""
        return question.targets[filled.index(row)].question.unit(model)

    def _show_sheet(self, index: int) -> None:
        self._as_mics.setChecked(bool(index))
        for tool in self._tools:
            tool.setEnabled(not index)

    def shown_cells(self, table: TextTable) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        return brought_forward(table, _UNCERTAIN, "Above %")

    def draw(self) -> None:
        has_targets = bool(self.feed.result and self.feed.result.tables)
        self._hint.setVisible(not has_targets)
        self.table.setVisible(has_targets)
