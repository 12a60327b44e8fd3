"""The Dose finder page."""

from functools import partial

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
)

from etascope.analyses.dose_finder.analysis import DOSE_FINDER, FinderAnswer
from etascope.analyses.dose_finder.candidates import USUAL, adopt, row_choices
from etascope_app.glossary import ATTAINMENT
from etascope_app.theme import theme
from etascope_app.views.question_parts import in_subjects, split_parts
from etascope_app.views.result_page import ResultPage, side_by_side
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import (
    STRETCH,
    as_tip,
    button,
    column,
    describe,
    describe_tabs,
    holder,
    label,
    row,
)
from etascope_app.widgets.fields import CellChoice, CellField, bring_forward
from etascope_app.widgets.sentence import Sentence
from etascope_app.widgets.table import ResultTable

_FIELDS = {
    "doses": (
        "Doses to try",
        "250 to 2000 by 250",
        "The practical doses. Without a unit they are flat or for each kg, as the regimen's own are.",
    ),
    "intervals": ("Intervals", "as it is", "The practical intervals, such as 8, 12, 24."),
    "infusions": ("Infusions", "as it is", "The practical infusion lengths, such as 0.5, 3."),
}
_ADVICE = (
    "Type the practical doses under Doses to try, such as 250 to 2000 by 250, and perhaps some intervals. "
    "Each combination is given to every subject, and the best that meets the targets is marked."
)


def _whole(percent: float, goal: float) -> str:
    """A share just short of the goal must not look as if it reached it."""
    return str(int(percent) if percent < goal <= round(percent) else round(percent))


class _Outlined(QStyledItemDelegate):
    """A selected cell gets a frame, because its colour is its value."""

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        plain = QStyleOptionViewItem(option)
        plain.state &= ~(QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_HasFocus)
        painter.fillRect(option.rect, QColor(theme().colours.surface))
        super().paint(painter, plain, index)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.save()
            painter.setPen(QPen(QColor(theme().colours.text), 2))
            painter.drawRect(option.rect.adjusted(1, 1, -1, -1))
            painter.restore()


class FinderPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(
            services,
            DOSE_FINDER,
            "Exposure against dose",
            "All regimens",
            tips=ATTAINMENT,
            exported="all regimens",
        )
        session = self.session
        controls = row()
        for field, (name, hint, tip) in _FIELDS.items():
            controls.addWidget(label(name))
            controls.addWidget(
                CellField(session, ("finder", field), name, tip, hint=hint), 2 if field == "doses" else 1
            )
        tip = "Which rows of the reference regimen get the doses. The others stay as they are."
        vary = CellChoice(
            session, ("finder", "vary"), "Vary", tip, lambda: row_choices(session.project), USUAL
        )
        self._vary = holder(row(label("Vary"), vary), compact=True)
        session.changed.connect(
            lambda: self._vary.setVisible(vary.count() > 1 or bool(session.project.finder.vary))
        )
        controls.addWidget(self._vary)
        self.verdict = label(role="heading", wrap=True)
        describe(self.figure_choice, "Stratum", "The stratum that the map and the plot show.")
        self.heat_map = QTableWidget()
        describe(self.heat_map, "Heat map")
        self.heat_map.setItemDelegate(_Outlined(self.heat_map))
        self.heat_map.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.heat_map.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.heat_map.setTabKeyNavigation(False)
        self.heat_map.horizontalHeader().setMinimumSectionSize(46)
        for header in (self.heat_map.horizontalHeader(), self.heat_map.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.heat_map.activated.connect(self._adopt_selected)
        self.best = ResultTable("Best regimens", ATTAINMENT)
        self.best.clicked.connect(self._show_best)
        self._adopt = button(
            "Add as a regimen",
            self._adopt_selected,
            primary=True,
            tip="Add the regimen that is selected in the map.",
        )
        self._caption = label(role="muted")
        self.details = QTabWidget()
        for title, page in (("Best", self.best), ("Against dose", self.plot), ("All", self.table)):
            self.details.addTab(page, title)
        describe_tabs(self.details, "Findings")
        self.details.setCornerWidget(holder(row(*self.table_buttons, spacing=0)))
        top = row(self.figure_choice, self._caption, self._adopt)
        top.setStretch(1, 1)
        self._results = side_by_side(holder(column(top, self.heat_map)), self.details, (5, 5))
        self._to_targets = button(
            "Go to Targets",
            lambda: bring_forward(services.page("Targets").targets),
            tip="Say what a good regimen must achieve.",
        )
        self._advice = holder(
            column(label(_ADVICE, "muted", wrap=True), row(self._to_targets, STRETCH), STRETCH)
        )
        question = Sentence(session, "The best dose", in_subjects(session), split_parts(session), ".")
        self.arrange(
            question, controls=[controls], body=holder(column(self.verdict, self._results, self._advice))
        )
        theme().changed.connect(self.draw)

    def copy_table(self) -> None:
        (self.table if self.table.isVisible() else self.best).copy_all()

    def draw(self) -> None:
        result: FinderAnswer | None = self.feed.result
        self.verdict.setText(result.conclusion if result else "")
        self._results.setVisible(bool(result and result.candidates))
        self._advice.setVisible(bool(result and not result.candidates))
        self._to_targets.setVisible(all(each.is_blank for each in self.session.project.targets.rows))
        if not result or not result.candidates:
            return
        self.best.show_cells(result.tables[0].headings, result.tables[0].rows)
        self.best.context = self.table.context
        self._draw_heat_map()

    def _show_best(self, index: QModelIndex) -> None:
        """The table of the best regimens has a row for each figure."""
        self.figure_choice.setCurrentIndex(index.row())
        self._show_figure()
        self._draw_heat_map()

    def _draw_heat_map(self) -> None:
        result: FinderAnswer = self.feed.result
        with_subjects = [stratum for stratum, each in enumerate(result.shares[0]) if each.count]
        stratum = with_subjects[self.figure_choice.currentIndex()]
        doses = list(dict.fromkeys(each.dose for each in result.candidates))
        schedules = list(dict.fromkeys(each.schedule_text for each in result.candidates))
        self._caption.setText(
            f"% on target, by dose ({result.dose_unit})" if result.dose_unit else "% on target, by dose"
        )
        self.heat_map.clear()
        self.heat_map.setRowCount(len(schedules))
        self.heat_map.setColumnCount(len(doses))
        self.heat_map.setHorizontalHeaderLabels([f"{dose:g}" for dose in doses])
        self.heat_map.setVerticalHeaderLabels(schedules)
        for index, candidate in enumerate(result.candidates):
            each, is_best = result.shares[index][stratum], index == result.best[stratum]
            item = QTableWidgetItem(f"{'★ ' if is_best else ''}{_whole(each.within, result.goal)}")
            item.setData(Qt.ItemDataRole.UserRole, index)
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            item.setBackground(theme().series(2, 0.008 * each.within))
            cells = result.row(index, stratum)
            item.setToolTip(as_tip("\n".join(f"{heading}: {cell}" for heading, cell in cells.items())))
            self.heat_map.setItem(schedules.index(candidate.schedule_text), doses.index(candidate.dose), item)
            if is_best:
                self.heat_map.setCurrentItem(item)

    def _adopt_selected(self, *_: object) -> None:
        if (item := self.heat_map.currentItem()) and self.feed.project == self.session.project:
            candidate = self.feed.result.candidates[item.data(Qt.ItemDataRole.UserRole)]
            self.session.edit(f"add {candidate.name}", partial(adopt, candidate=candidate))
