"""The Targets page: what the regimens should achieve, and who does."""

from collections.abc import Sequence

from PySide6.QtWidgets import QBoxLayout

from etascope.analyses.answer import Answer, TextTable
from etascope.analyses.attainment.analysis import ATTAINMENT, AttainmentAnswer
from etascope.analyses.shared.questions import is_mic
from etascope.analyses.shared.share_cells import INTERVAL, UNCERTAINTY
from etascope.figures.drawing import Drawing
from etascope.project.document import MicRow
from etascope_app import glossary
from etascope_app.views.measure_controls import mic_parts
from etascope_app.views.plot_and_table import PlotAndTable
from etascope_app.views.question_parts import in_subjects, on_regimens, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.views.table_columns import fitted_columns
from etascope_app.views.target_list import FirstTarget, TargetList, has_targets
from etascope_app.widgets.basics import STRETCH, chip, column, holder, row
from etascope_app.widgets.fields import CellField, Choice
from etascope_app.widgets.sentence import Only, Sentence
from etascope_app.widgets.sheet import Sheet, SheetColumn
from etascope_app.widgets.table import brought_forward

_UNCERTAIN = (UNCERTAINTY, "P(beats")
_BARS, _CURVES = "as bars", ("against the MIC", "against the level")
_MIC_HINT = "Type or paste MICs, with their number of isolates."
_MIC_WIDTH = 200


class TargetsPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(
            services, ATTAINMENT, "Attainment plot", "Attainment table", tips=glossary.ATTAINMENT
        )
        session = self.session
        self.targets = TargetList(session)
        self._first = FirstTarget(session, "What should the dosing achieve?")
        self._first.field.added.connect(self.targets.setFocus)
        columns = [
            SheetColumn("mic", "MIC", "The MICs at which attainment is shown."),
            SheetColumn(
                "isolates", "Isolates", "Their number, or share.", aliases=("count", "n", "frequency")
            ),
        ]
        self.mics = Sheet(session, ("targets", "mics"), "MIC distribution", MicRow(), columns, hint=_MIC_HINT)
        self.mics.most_rows = 100
        self._mic_pane = holder(column(self.mics, STRETCH))
        self._mic_pane.setFixedWidth(_MIC_WIDTH)
        self._as_mics = chip("MICs", "MIC distribution switch", _MIC_HINT, self._open_mics)
        self._shown = Choice("Plot", "Each regimen's shares, or its attainment at each level.")
        self._shown.chosen.connect(self._show_answer)
        goal = CellField(
            session, ("targets", "goal"), "Goal", "The share who must be on target at a breakpoint."
        )
        question = Sentence(
            session,
            "On target",
            in_subjects(session),
            on_regimens(session),
            split_parts(session),
            Only(self._has_mic, [", at MIC", *mic_parts(session)]),
            Only(lambda: self._shown.count() > 1, [",", self._shown]),
            Only(self._has_goal, [", goal", goal, lambda: "" if "%" in goal.text() else "%"]),
            ":",
        )
        self._results = PlotAndTable(self.plot, self.table)
        self.arrange(
            question, [self._as_mics, *self.table_buttons], [self.targets, self._first], self._results
        )
        # The distribution is an entry, so it stays live beside a result that is out of date.
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.removeWidget(self._results)
        self._beside = row(self._results, self._mic_pane)
        self._beside.setStretch(0, 1)
        layout.addLayout(self._beside, 1)
        layout.setStretchFactor(self._first, 100)
        self.setFocusProxy(self._first)
        session.replaced.connect(self._forget_choices)
        session.changed.connect(self._show_parts)

    def _has_mic(self) -> bool:
        return any(is_mic(each.level) for each in self.session.project.targets.rows)

    def _has_goal(self) -> bool:
        """Here it only sets the breakpoint of a curve."""
        is_on_curves = self._shown.currentText() in _CURVES
        return is_on_curves or bool(self.session.problems_in(("targets", "goal")))

    def _forget_choices(self) -> None:
        self._as_mics.setChecked(False)
        self._results.switch.setChecked(False)
        self._shown.show_value("", [])

    def _open_mics(self, is_open: bool) -> None:
        self._show_answer()
        if is_open:  # Ready for a paste.
            self.mics.setFocus()
            self.mics.setCurrentIndex(self.mics.model().index(0, 0))

    def _show_parts(self) -> None:
        is_asked = has_targets(self.session)
        has_mics = self._has_mic() or not all(each.is_blank for each in self.session.project.targets.mics)
        if is_wrong := bool(self.session.problems_in(("targets", "mics"))):
            self._as_mics.setChecked(True)
        self._as_mics.setVisible(is_asked and has_mics)
        self._mic_pane.setVisible(is_wrong or (is_asked and has_mics and self._as_mics.isChecked()))
        for part in (self.question, self.targets, self._results, *self.table_buttons):
            part.setVisible(is_asked)
        self._first.setVisible(not is_asked)
        self.setFocusProxy(self.targets if is_asked else self._first)

    def shown_figure(self, answer: Answer) -> Drawing:
        assert isinstance(answer, AttainmentAnswer)
        names = [_BARS if each is answer.bars else _CURVES[not self._has_mic()] for each in answer.figures]
        if {*names} != {self._shown.itemText(index) for index in range(self._shown.count())}:
            self._shown.show_value(names[0], names)
        return answer.figures[names.index(self._shown.currentText())]

    def shown_cells(self, table: TextTable) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        headings, rows = brought_forward(table, _UNCERTAIN, "Above %")
        # Neither interval holds the other, so both stay for as long as they can.
        spare = (
            ["Subjects", "Above %", "Below %", INTERVAL]
            if UNCERTAINTY in headings
            else ["Subjects", INTERVAL, "Above %", "Below %"]
        )
        room = self.width() - 16 - (_MIC_WIDTH + 6) * self._as_mics.isChecked()
        return fitted_columns(headings, rows, spare, self.table.fontMetrics(), room)

    def draw(self) -> None:
        self._first.offer(self.feed.result.suggestions if self.feed.result else ())
        self._show_parts()
        if isinstance(self.question, Sentence):
            self.question.refresh()
