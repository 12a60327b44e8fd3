"""Beside the dosing table: the random effects, or the selected subject."""

from PySide6.QtWidgets import QTabWidget

from etascope.analyses.profiles.result import Profiles
from etascope_app.plots.drawing import DrawingPlot
from etascope_app.widgets.basics import STRETCH, button, column, holder, label, row, scrolling
from etascope_app.widgets.fields import CountField
from etascope_app.widgets.table import ResultTable
from etascope_app.workers.live_answer import LiveAnswer


class EffectsPanel(QTabWidget):
    def __init__(self, feed: LiveAnswer) -> None:
        super().__init__()
        self._feed, session = feed, feed.session
        self.plot = DrawingPlot("Random effect histograms")
        self.plot.ci.setContentsMargins(4, 0, 4, 0)
        self._hint = label(role="muted", wrap=True)
        self.addTab(holder(column(self._hint, scrolling(column(self.plot)), margin=6)), "Random effects")
        self.facts = ResultTable("Subject's values")
        self.facts.horizontalHeader().hide()
        self.facts.horizontalHeader().setStretchLastSection(True)
        number = CountField(
            session, ("view", "subject"), "Subject", "Type a number, or click a curve or a point."
        )
        number.setPlaceholderText("none")
        clear = button(
            "Clear",
            lambda: session.set("clear the selection", ("view", "subject"), 0),
            tip="Select no subject.",
        )
        self.addTab(
            holder(column(row(label("Subject"), number, STRETCH, clear), self.facts, margin=8)), "Subject"
        )
        self._subject = 0
        feed.arrived.connect(self._draw)
        session.drag_ended.connect(self._draw)
        feed.status_changed.connect(self._show_status)

    def _draw(self) -> None:
        profiles: Profiles | None = self._feed.result
        person = profiles.person if profiles else None
        self.plot.show_result(
            profiles.histograms if profiles else None, dragging=self._feed.session.is_dragging
        )
        self.plot.footnote = (
            f"The random effects of {profiles.subjects:,} simulated subjects." if profiles else ""
        )
        self.facts.setEnabled(not (profiles and profiles.is_preview))
        if profiles and profiles.is_preview:
            return
        facts = list(person.facts if person else ())
        if profiles and profiles.has_rules:
            facts.sort(key=lambda fact: "dose at " not in fact[0].lower())  # What the rules did comes first.
        self.facts.show_cells(("Name", "Value"), facts)
        if (number := person.number if person else 0) != self._subject:
            self._subject = number
            self.setCurrentIndex(bool(person))

    def _show_status(self) -> None:
        profiles = self._feed.result
        self._hint.setText(
            "Out of date"
            if profiles and self._feed.problems
            else "No random effects yet. Add one under Variability."
            if profiles and not profiles.spreads
            else ""
        )
        self._hint.setVisible(bool(self._hint.text()))
