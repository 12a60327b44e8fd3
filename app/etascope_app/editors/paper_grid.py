"""The grid in which a paper's parameter table is typed or pasted, with what each row is read as."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import (
    QAbstractItemModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QBrush, QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from etascope.formats.tables.paper.model import PaperReading
from etascope.formats.tables.paper.roles import LEAVE_OUT
from etascope.formats.tables.paper.rows import LONGEST_LINE, MAX_LINES, PaperRow, read_pasted
from etascope_app.editors.table_import import clipboard_text
from etascope_app.theme import theme
from etascope_app.widgets.basics import as_tip, describe
from etascope_app.widgets.table import copy_selection

_PRECISION = "12%, SE 0.5, 95% CI 3.9 to 5.1, or fixed."
# Each field of a row: its heading, its width in digits, and a tip.
_COLUMNS = {
    "name": (
        "Parameter",
        29,
        "As printed: CL/F, V2, ω²CL, WT on CL, Proportional error. A whole line can go here.",
    ),
    "value": ("Value", 10, "The estimate."),
    "unit": ("Unit", 11, "Such as L/h, mL/min, h-1 or L/h/70 kg."),
    "precision": ("RSE, SE or CI", 14, f"The precision of the value: {_PRECISION}"),
    "variability": ("Variability", 13, "Between subjects: a CV such as 30%, variance 0.09, or SD 0.3."),
    "variability_precision": ("Its RSE", 8, f"The precision of the variability: {_PRECISION}"),
    "role": ("Read as", 0, "What the row adds to the model. Click a cell to give its row another role."),
}
_FIELDS = list(_COLUMNS)
_ROLE = _FIELDS.index("role")
_EDITABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
_BY_NAME = "As its name says"
_Index = QModelIndex | QPersistentModelIndex


def _is_table(text: str) -> bool:
    return "\n" in text.strip()


class _Delegate(QStyledItemDelegate):
    def __init__(self, grid: "PaperGrid") -> None:
        super().__init__(grid)
        self._grid = grid

    def initStyleOption(self, option: QStyleOptionViewItem, index: _Index) -> None:
        super().initStyleOption(option, index)
        if index.data(Qt.ItemDataRole.UserRole):
            option.state &= ~QStyle.StateFlag.State_Selected  # A wrong cell stays red.

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: _Index) -> QWidget:
        if index.column() != _ROLE:
            editor = super().createEditor(parent, option, index)
            describe(editor, _COLUMNS[_FIELDS[index.column()]][0])
            return editor
        box, role = QComboBox(parent), self._grid.rows[index.row()].role or _BY_NAME
        describe(box, "Role of the row")
        box.addItems(list(dict.fromkeys([_BY_NAME, LEAVE_OUT, *self._grid.roles, role])))
        box.setMaxVisibleItems(20)
        box.setCurrentText(role)
        box.activated.connect(lambda: self.commitData.emit(box))
        box.activated.connect(lambda: self.closeEditor.emit(box))
        QTimer.singleShot(0, box, box.showPopup)
        return box

    def setEditorData(self, editor: QWidget, index: _Index) -> None:
        if index.column() != _ROLE:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: _Index) -> None:
        text = editor.currentText() if isinstance(editor, QComboBox) else editor.property("text")
        self._grid.write(index.row(), index.column(), "" if text == _BY_NAME else text.strip())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_key = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_key and event.matches(QKeySequence.StandardKey.Paste) and _is_table(clipboard_text()):  # type: ignore[attr-defined]
            self.closeEditor.emit(watched)
            self._grid.table_pasted.emit()
            return True
        return super().eventFilter(watched, event)


class PaperGrid(QTableWidget):
    """Shows the rows that it is given, and reports the rows that an edit makes."""

    edited = Signal(object)
    table_pasted = Signal()

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self.rows: tuple[PaperRow, ...] = ()
        self.roles: Sequence[str] = ()
        describe(self, "Parameter table")
        self.setItemDelegate(_Delegate(self))
        digit = self.fontMetrics().horizontalAdvance("0")
        for at, (title, width, tip) in enumerate(_COLUMNS.values()):
            heading = QTableWidgetItem(title)
            heading.setToolTip(as_tip(tip))
            heading.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
            self.setHorizontalHeaderItem(at, heading)
            self.setColumnWidth(at, width * digit)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().sectionResized.connect(
            self.resizeRowsToContents, Qt.ConnectionType.QueuedConnection
        )
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.clicked.connect(lambda index: index.column() == _ROLE and self.edit(index))

    def show_rows(self, rows: tuple[PaperRow, ...], reading: PaperReading) -> None:
        self.rows, self.roles, colours = rows, reading.roles, theme().colours
        self.setRowCount(len(rows) + 1)
        self.setVerticalHeaderLabels([*(str(at + 1) for at in range(len(rows))), "+"])
        for at, (row, read) in enumerate(zip(rows, reading.rows, strict=True)):
            for column, field in enumerate(_FIELDS):
                item = self.item(at, column) or QTableWidgetItem()
                item.setText(read.text if column == _ROLE else getattr(row, field))
                is_wrong = bool(read.fault) and field in (read.fault, "role")
                item.setData(Qt.ItemDataRole.UserRole, is_wrong)
                is_idle = not (read.is_used or read.fault or read.is_waiting)
                item.setForeground(
                    QColor(colours.error if is_wrong else colours.muted if is_idle else colours.text)
                )
                fill = colours.error_surface if is_wrong else ""
                if column == _ROLE and not is_wrong:
                    fill = colours.notice_surface if read.is_waiting else colours.window
                item.setBackground(QColor(fill) if fill else QBrush())
                item.setFlags(_EDITABLE)
                if item.row() < 0:
                    self.setItem(at, column, item)
        for column in range(_ROLE):
            self.takeItem(len(rows), column)
        hint = QTableWidgetItem("Type another row, such as Q 6.5 L/h (12%)")
        hint.setFlags(Qt.ItemFlag.NoItemFlags)
        self.setItem(len(rows), _ROLE, hint)
        self.resizeRowsToContents()

    def go_to_fault(self, reading: PaperReading) -> None:
        for at, read in enumerate(reading.rows):
            if read.fault:
                self.setCurrentCell(at, _FIELDS.index(read.fault))
                return

    def write(self, at: int, column: int, text: str) -> None:
        rows = [*self.rows, PaperRow()]
        if text == getattr(rows[at], _FIELDS[column]) or len(rows) > MAX_LINES:
            return
        rows[at] = replace(rows[at], **{_FIELDS[column]: text})
        rows = rows[: max(len(self.rows), at + 1)]
        if column == 0 and len(text) <= LONGEST_LINE:
            # A whole line is spread over the cells of its row, and a footnote over a row for each statement.
            found = read_pasted(text).rows
            if len(found) > 1 or any(each.value for each in found):
                rows[at : at + 1] = found
        self.edited.emit(tuple(rows))

    def _clear(self) -> None:
        rows = list(self.rows)
        for index in self.selectedIndexes():
            if index.row() < len(rows):
                rows[index.row()] = replace(rows[index.row()], **{_FIELDS[index.column()]: ""})
        self.edited.emit(tuple(row for row in rows if row != PaperRow()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index, is_editing = self.currentIndex(), self.state() == QTableWidget.State.EditingState
        if event.matches(QKeySequence.StandardKey.Paste):
            if _is_table(clipboard_text()):
                self.table_pasted.emit()
            elif index.isValid() and index.column() != _ROLE:
                self.write(index.row(), index.column(), clipboard_text().strip())
        elif event.matches(QKeySequence.StandardKey.Copy):
            copy_selection(self)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._clear()
        elif (
            event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
            and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            if is_editing:  # On to the row below, once the entry has made it.
                QTimer.singleShot(
                    0, self, lambda: self.setCurrentCell(min(index.row() + 1, len(self.rows)), index.column())
                )
            elif index.flags() & Qt.ItemFlag.ItemIsEditable:
                self.edit(index)
        else:
            super().keyPressEvent(event)

    def moveCursor(self, action: QTableWidget.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Tab passes over the roles, whose list would open amid typing. The arrow keys reach them."""
        index = super().moveCursor(action, modifiers)
        if index.column() == _ROLE and action == QTableWidget.CursorAction.MoveNext:
            return self.model().index(index.row() + 1, 0)
        if index.column() == _ROLE and action == QTableWidget.CursorAction.MovePrevious:
            return index.siblingAtColumn(_ROLE - 1)
        return index

    def focusNextPrevChild(self, forward: bool) -> bool:
        # Tab moves along the cells, and out of the table at either end.
        index = self.currentIndex()
        at_end = index.row() >= len(self.rows) if forward else index.row() <= 0 and index.column() <= 0
        if at_end and self.state() != QTableWidget.State.EditingState:
            return QWidget.focusNextPrevChild(self, forward)
        return super().focusNextPrevChild(forward)
