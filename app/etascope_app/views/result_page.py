"""A page of results. It computes only while it is in view."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QLayout, QSplitter, QWidget

from etascope.analyses.answer import Analysis
from etascope_app.plots.canvas import Canvas
from etascope_app.session import Session
from etascope_app.widgets.banner import Activity, Banner
from etascope_app.widgets.basics import column, label
from etascope_app.workers.live_answer import LiveAnswer
from etascope_app.workers.worker import Worker


class ResultPage(QWidget):
    def __init__(self, session: Session, worker: Worker, analysis: Analysis[Any, Any]) -> None:
        super().__init__()
        self.session = session
        self.feed = LiveAnswer(session, worker, analysis, active=False)
        self.banner = Banner(self.feed, self._notice)
        self.sentence = label(wrap=True)  # What the result answers.
        self.sentence.setAccessibleName("Question")
        self.sentence.hide()
        self.activity = Activity(worker, "Computing", self.feed.cancel)
        self._body = QWidget()
        self.outlets: list[QWidget] = []  # Buttons that copy or export the result.
        self.feed.arrived.connect(self._show_answer)
        self.feed.status_changed.connect(self._show_status)

    def arrange(self, controls: Sequence[QWidget | QLayout], body: QWidget) -> None:
        self._body = body
        layout = column(*controls, self.banner, self.sentence, body, self.activity, margin=8)
        layout.setStretchFactor(body, 1)
        layout.setAlignment(self.activity, Qt.AlignmentFlag.AlignRight)
        self.setLayout(layout)

    def draw(self) -> None:
        """Show `feed.result`, which may be None."""
        raise NotImplementedError

    def _notice(self) -> str:
        return "\n".join(self.feed.result.notes)

    def _show_answer(self) -> None:
        self.state_question(self.feed.result.sentence if self.feed.result else "")
        self.draw()
        for canvas in self.findChildren(Canvas):
            canvas.footnote = " ".join(
                [self.sentence.text(), *(self.feed.result.notes if self.feed.result else ())]
            )

    def state_question(self, sentence: str) -> None:
        self.sentence.setText(sentence)
        self.sentence.setVisible(bool(sentence))

    def _show_status(self) -> None:
        self._body.setEnabled(not self.feed.problems and not self.feed.was_cancelled)
        self.sentence.setEnabled(self._body.isEnabled())
        for outlet in self.outlets:
            outlet.setEnabled(self._body.isEnabled() and self.feed.project == self.session.project)

    def select(self, subject: int) -> None:
        self.session.set("select a subject", ("view", "subject"), subject)

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.feed.set_active(False)


def side_by_side(left: QWidget, right: QWidget, shares: tuple[int, int]) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=8)
    for index, pane in enumerate((left, right)):
        splitter.addWidget(pane)
        splitter.setStretchFactor(index, shares[index])
    splitter.setSizes([100 * share for share in shares])
    return splitter
