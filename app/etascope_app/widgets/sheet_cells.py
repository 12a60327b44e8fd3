"""The columns of a sheet, and how their cells are shown and edited."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, QPointF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from etascope.core.numbers import is_number
from etascope.project.part import Row
from etascope_app.theme import theme
from etascope_app.widgets.basics import describe, offer_choices

ARROW_WIDTH = 16

Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class SheetColumn:
    """A column of a `Sheet`: the field of the row that it edits, and how it is shown."""

    field: str  # Empty for a column that only explains, with `gloss`.
    title: str
    tip: str
    unit: Callable[[], str] = str
    options: Callable[[], Sequence[str]] | None = None  # Offered in a list; anything else can be typed.
    aliases: tuple[str, ...] = ()  # Further headings by which a pasted table may name it.
    width: int = 7  # The minimum width, in digits.
    row_unit: Callable[[int], str] | None = None  # The unit shown after a bare number, if it varies by row.
    row_options: Callable[[int], Sequence[str]] | None = None  # In place of `options`, if they vary by row.
    gloss: Callable[[int, str], str] | None = None  # What is shown for a row's text while it is not edited.
    # For a column that edits part of its field: that part of a text, and the text with another such part.
    part: tuple[Callable[[str], str], Callable[[str, str], str]] | None = None

    def text_of(self, row: Row) -> str:
        text: str = getattr(row, self.field) if self.field else ""
        return self.part[0](text) if self.part and not row.is_blank else text

    def written(self, row: Row, text: str) -> Any:
        """The row with this text in the column."""
        if not self.field:
            return row
        return row.having((self.field,), self.part[1](getattr(row, self.field), text) if self.part else text)

    def choices(self, row: int) -> Sequence[str]:
        return self.row_options(row) if self.row_options else self.options() if self.options else ()


class CellDelegate(QStyledItemDelegate):
    def __init__(self, view: QTableView, column_at: Callable[[int], SheetColumn]) -> None:
        super().__init__(view)
        self._view, self._column_at = view, column_at
        self.edited = QPersistentModelIndex()  # The cell for which the last editor was made.

    def _is_filled(self, index: Index) -> bool:
        return index.row() < index.model().rowCount() - 1

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        column = self._column_at(index.column())
        if column.gloss and self._is_filled(index):
            option.text = column.gloss(index.row(), option.text)
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDisplay
        if column.row_unit and is_number(option.text):
            unit = column.row_unit(index.row())
            option.text = f"{option.text}{'' if unit == '%' else ' '}{unit}".strip()
        if not column.field:
            option.palette.setColor(option.palette.ColorRole.Text, QColor(theme().colours.muted))
        if index.data(Qt.ItemDataRole.BackgroundRole):
            option.state &= ~QStyle.StateFlag.State_Selected  # A wrong cell stays red.

    def has_arrow(self, index: Index) -> bool:
        """A cell with a list shows so, if that leaves room for its text."""
        column = self._column_at(index.column())
        if not (column.choices(index.row()) if column.row_options else column.options):
            return False
        needed = self._view.sizeHintForIndex(index).width() + 2 * ARROW_WIDTH
        return needed <= self._view.columnWidth(index.column())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if self.has_arrow(index):
            x, y = option.rect.right() - ARROW_WIDTH / 2, option.rect.center().y() + 1
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme().colours.muted))
            painter.drawPolyline([QPointF(x - 3, y - 1.5), QPointF(x, y + 1.5), QPointF(x + 3, y - 1.5)])
            painter.restore()

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column, self.edited = self._column_at(index.column()), QPersistentModelIndex(index)
        if not (choices := column.choices(index.row())) and not column.options:
            editor = super().createEditor(parent, option, index)
            describe(editor, column.title, column.tip)
            return editor
        box = QComboBox(parent)
        describe(box, column.title, column.tip)
        box.setEditable(True)
        box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        box.setMaxVisibleItems(20)
        offer_choices(box, choices)
        box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
        box.activated.connect(lambda: self.commitData.emit(box))
        return box

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox) and (typing := editor.lineEdit()):
            editor.setEditText(index.data() or "")
            typing.selectAll()
        else:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        model.setData(
            index, editor.currentText() if isinstance(editor, QComboBox) else editor.property("text")
        )
