"""A result's plot over its table where both can be read, and otherwise one at a time."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from etascope_app.plots.drawing import DrawingPlot
from etascope_app.widgets.basics import STRETCH, chip, column, scrolling
from etascope_app.widgets.table import ResultTable, table_height

_PLOT_ROOM = 400  # Pixels, with the axes and the legend.
_LARGEST_TABLE_SHARE = 0.4  # Of the height, while the plot is shown too.
_LEAST_ROWS = 8  # Fewer rows of a longer table are not worth the plot's room.


class PlotAndTable(QWidget):
    def __init__(self, plot: DrawingPlot, table: ResultTable) -> None:
        super().__init__()
        self._plot, self._table, self._plot_area = plot, table, scrolling(column(plot))
        self.switch = chip(
            "Table", "Table switch", "Show the table in place of the plot.", lambda _: self.refresh()
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout = column(self._plot_area, table, STRETCH)
        layout.setStretch(0, 1)
        layout.setSizeConstraint(layout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)

    def _rows_beneath(self) -> int:
        """How many rows the plot leaves room for."""
        spare = self.height() - max(_PLOT_ROOM, self._plot.minimumHeight())
        room = min(spare, _LARGEST_TABLE_SHARE * self.height()) - table_height(self._table, 0)
        return int(room // self._table.verticalHeader().defaultSectionSize())

    def refresh(self) -> None:
        rows, has_plot = len(self._table.cells.rows), self._plot.drawing is not None
        beneath = self._rows_beneath() if has_plot else rows
        is_whole = beneath >= rows
        is_alone = not has_plot or (not is_whole and self.switch.isChecked())
        self.switch.setVisible(not is_whole and bool(rows))
        self._plot_area.setVisible(not is_alone)
        self._table.most_rows = rows if is_alone else beneath
        self._table.setVisible(bool(rows) and (is_alone or is_whole or beneath >= _LEAST_ROWS))
        self._table.updateGeometry()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()
