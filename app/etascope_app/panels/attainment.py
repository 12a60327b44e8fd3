"""The line under the plot that says how many subjects are on target."""

import html

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QLabel

from etascope.project.attainment import on_target
from etascope_app.plots.profile_items import attainment_line
from etascope_app.state.feed import Feed
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.basics import describe

_PATIENCE_MS = 150  # Figures that are renewed sooner are not greyed as old, which would only flicker.


class AttainmentLine(QLabel):
    """It has a worker apart from the plot's, so that neither waits for the other."""

    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        tip = "Subjects who meet every target, ± the Monte Carlo error. Grey figures are out of date."
        describe(self, "Attainment", tip)
        self._session, self.feed = session, Feed(session, worker, on_target, ("targets",), active=False)
        self._timer = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._timer.timeout.connect(lambda: self.setEnabled(self.feed.is_current))
        self.feed.status_changed.connect(self._draw)
        self.hide()

    def _draw(self) -> None:
        session, result, problems = self._session, self.feed.result, self.feed.problems
        study = session.checked.study
        # A line that came and went during a drag would make the plot jump.
        self.setMinimumHeight(self.height() if session.is_dragging and self.isVisible() else 0)
        if study and problems:
            self.setText(html.escape(f"The target cannot be judged. {problems[0]}"))
        else:
            self.setText(attainment_line(result.shares) if result and result.shares else "On target: …")
        if (study and problems) or (result and result.project == session.project):
            self._timer.stop()
            self.setEnabled(True)
        elif not self._timer.isActive():
            self._timer.start()
        if study:
            self.setVisible(bool(study.targets or problems))

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.feed.set_active(False)
