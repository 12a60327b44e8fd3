"""The random effects beside the dosing table."""

from PySide6.QtWidgets import QWidget

from etascope_app.plots.effects import EffectsPlot
from etascope_app.state.feed import Feed
from etascope_app.widgets.basics import STRETCH, column, label, row, scrolling


class EffectsPanel(QWidget):
    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed = feed
        self.plot = EffectsPlot()
        self._hint = label(role="muted")
        self.setLayout(
            column(
                row(label("Random effects", "heading"), STRETCH, self._hint),
                scrolling(column(self.plot)),
                margin=10,
            )
        )
        feed.arrived.connect(self._draw)
        feed.session.drag_ended.connect(self._draw)
        feed.status_changed.connect(self._show_status)

    def _draw(self) -> None:
        self.plot.draw(
            self._feed.result.spreads if self._feed.result else (), dragging=self._feed.session.is_dragging
        )

    def _show_status(self) -> None:
        self._hint.setText("Out of date" if self._feed.problems else "bars: drawn; curve: theory")
