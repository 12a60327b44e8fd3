"""The line under the plot that says how many subjects are on target."""

import html

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QWidget

from etascope.analyses.attainment.analysis import ATTAINMENT, AttainmentAnswer
from etascope.analyses.attainment.figure import SHARE_COLOURS
from etascope.analyses.shared.share_cells import percent_text
from etascope.metrics.statistics import CONFIDENCE
from etascope_app.plots.marks import colour_of, swatch
from etascope_app.session import Session
from etascope_app.widgets.basics import describe
from etascope_app.workers.answer_jobs import judge
from etascope_app.workers.live_answer import LiveAnswer
from etascope_app.workers.worker import Worker

_PATIENCE_MS = 150  # A line that is renewed within this time is not greyed, which would only flicker.


def attainment_line(result: AttainmentAnswer) -> str:
    parts = []
    for name, each in result.on_target.items():
        sides = ",&nbsp;".join(
            f"{swatch(colour_of(SHARE_COLOURS[side]), mark)}&nbsp;{getattr(each, side):.0f}"
            for side, mark in (("below", "below"), ("above", "above"), ("unsolved", "no&nbsp;value"))
            if getattr(each, side) >= 0.5
        )
        lead = f"{html.escape(name).replace(' ', '&nbsp;')}:&nbsp;" if len(result.on_target) > 1 else ""
        low, high = each.interval
        share = f"{lead}<b>{html.escape(percent_text(each.within))}%</b>&nbsp;[{low:.0f}–{high:.0f}]"
        parts.append(f"{share}&nbsp;({sides})" if sides else share)
    return f"On target for {html.escape(result.sentence.rstrip('.'))}: " + " &nbsp; &nbsp; ".join(parts)


class AttainmentLine(QWidget):
    """It has a worker apart from the plot's, so that neither waits for the other."""

    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__()
        # In a layout, each new text would make the whole window lay itself out again.
        self._label = QLabel(self, wordWrap=True, textFormat=Qt.TextFormat.RichText)
        tip = f"Who meets every target, with a {CONFIDENCE}% Monte Carlo interval. Grey: out of date."
        describe(self._label, "Attainment", tip)
        self._session, self.feed = (
            session,
            LiveAnswer(session, worker, ATTAINMENT, judge, active=False, is_brief=True),
        )
        self._timer = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._timer.timeout.connect(lambda: self.setEnabled(self.feed.is_current))
        self.feed.status_changed.connect(self._draw)
        self.hide()

    def _draw(self) -> None:
        session, result, problems = self._session, self.feed.result, self.feed.problems
        study = session.checked.study
        if study and problems:
            text = html.escape(f"The target cannot be judged. {problems[0]}")
        else:
            text = attainment_line(result) if result and result.on_target else "On target: …"
        if text != self._label.text():
            self._label.setText(text)
            self._fit()
        if (study and problems) or (self.feed.project == session.project):
            self._timer.stop()
            self.setEnabled(True)
        elif not self._timer.isActive():
            self._timer.start()
        if study:
            self.setVisible(bool(problems) or any(not row.is_blank for row in session.project.targets.rows))

    def _fit(self) -> None:
        """During a drag it only grows: a line that came and went would make the plot jump."""
        height = max(
            self._label.heightForWidth(self.width()), self.height() if self._session.is_dragging else 0
        )
        self.setFixedHeight(height)
        self._label.resize(self.width(), height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.feed.set_active(False)
