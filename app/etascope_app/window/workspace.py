"""Where each panel sits, and how large the user left it."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QSplitter, QTabWidget, QWidget

from etascope_app.preferences import recall, remember
from etascope_app.widgets.basics import card, column, describe_tabs
from etascope_app.widgets.focus import tab_stops

_SIDE_WIDTHS = [380, 520, 380, 500]
_LARGEST = 20_000  # In pixels. A larger stored size means that the settings are damaged.


@dataclass(frozen=True)
class Tab:
    widget: QWidget
    topic: str = ""  # Its page in the manual.
    is_tall: bool = False  # Whether it also takes the space of the dosing panel.


def _splitter(orientation: Qt.Orientation, panes: dict[QWidget, int], growing: int) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for pane in panes:
        splitter.addWidget(pane)
    splitter.setStretchFactor(growing, 1)
    splitter.setSizes(list(panes.values()))
    return splitter


def _fill(tabs: QTabWidget, name: str, pages: Mapping[str, Tab]) -> None:
    for title, page in pages.items():
        tabs.addTab(page.widget, title)
        page.widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    describe_tabs(tabs, name)
    # Give the focus to the tab bar. Otherwise a focused cell on the closing page passes it to an unrelated
    # part of the window.
    tabs.tabBarClicked.connect(lambda: tabs.tabBar().setFocus())
    tabs.setMinimumSize(300, 200)


def _recalled(key: str, usual: list[int]) -> list[int]:
    sizes = recall(key, list[int], usual)
    return sizes if len(sizes) == len(usual) and all(0 < each < _LARGEST for each in sizes) else usual


class Workspace(QWidget):
    """The window's four panes: the side panel, the views, the dosing panel and the random effects."""

    def __init__(
        self,
        parent: QWidget,
        side: Mapping[str, Tab],
        views: Mapping[str, Tab],
        dosing: QWidget,
        effects: QTabWidget,
    ) -> None:
        super().__init__(parent)
        self.side, self.views = QTabWidget(), QTabWidget()
        describe_tabs(effects, "Subjects drawn")
        self._pages, self._panes = list(views.values()), (self.side, self.views, dosing, effects)
        self._side_widths = list(_recalled("layout/side", _SIDE_WIDTHS))
        left, right = _recalled("layout/bottom", [610, 340])
        self._bottom = _splitter(Qt.Orientation.Horizontal, {card(dosing): left, card(effects): right}, 1)
        above, below = _recalled("layout/rows", [424, 232])
        self._rows = _splitter(Qt.Orientation.Vertical, {card(self.views): above, self._bottom: below}, 0)
        self._columns = _splitter(
            Qt.Orientation.Horizontal, {card(self.side): self._side_widths[0], self._rows: 960}, 1
        )
        layout = column(self._columns)
        layout.setContentsMargins(8, 8, 8, 0)
        self.setLayout(layout)
        # The tabs are filled last, because each change of parent makes Qt restyle every widget inside.
        _fill(self.side, "Model panels", side)
        _fill(self.views, "Views", views)
        self.side.currentChanged.connect(self._fit_side)
        self.views.currentChanged.connect(lambda: self._bottom.setVisible(not self.view.is_tall))
        self._columns.splitterMoved.connect(self._note_side_width)
        for key, splitter in (("layout/rows", self._rows), ("layout/bottom", self._bottom)):
            splitter.splitterMoved.connect(lambda *_, key=key, moved=splitter: remember(key, moved.sizes()))

    @property
    def view(self) -> Tab:
        return self._pages[self.views.currentIndex()]

    def focus_next_pane(self, step: int) -> None:
        panes, focused = [each for each in self._panes if each.isVisible()], QApplication.focusWidget()
        here = next((at for at, each in enumerate(panes) if focused and each.isAncestorOf(focused)), -1)
        tab_stops(panes[(here + step) % len(panes)])[0].setFocus(Qt.FocusReason.TabFocusReason)

    def _note_side_width(self) -> None:
        self._side_widths[self.side.currentIndex()] = self._columns.sizes()[0]
        remember("layout/side", self._side_widths)

    def _fit_side(self) -> None:
        """Each page of the side panel keeps its own width, unless that would crowd out the views."""
        room = sum(self._columns.sizes())
        width = min(self._side_widths[self.side.currentIndex()], 2 * room // 3)
        self._columns.setSizes([width, room - width])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_side()
        above, below = self._rows.sizes()
        if below > 2 * above:  # The sizes were saved on a larger screen.
            self._rows.setSizes([2 * (above + below) // 3, (above + below) // 3])
