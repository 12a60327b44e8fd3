"""Beside the dosing table: the random effects, or the selected subject."""

import numpy as np
from PySide6.QtWidgets import QTabWidget

from etascope.analyses.profiles.result import Profiles
from etascope_app.plots.histograms import Histograms
from etascope_app.widgets.basics import STRETCH, button, column, holder, label, row, scrolling
from etascope_app.widgets.fields import CountField
from etascope_app.widgets.table import ResultTable
from etascope_app.workers.live_answer import LiveAnswer


class EffectsPanel(QTabWidget):
    def __init__(self, feed: LiveAnswer) -> None:
        super().__init__()
        self._feed, session = feed, feed.session
        self.plot = Histograms("Random effect histograms", 3, detailed=False)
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
        picture: Profiles | None = self._feed.result
        spreads, person = (picture.spreads, picture.person) if picture else ((), None)
        chosen = person.effects if person else [np.empty(0)] * len(spreads)
        self.plot.draw(spreads, chosen, (), dragging=self._feed.session.is_dragging)
        self.facts.setEnabled(not (picture and picture.is_preview))
        if picture and picture.is_preview:
            return
        facts = list(person.facts if person else ())
        if picture and picture.has_rules:
            facts.sort(key=lambda fact: "dose at " not in fact[0].lower())  # What the rules did comes first.
        self.facts.show_cells(("Name", "Value"), facts)
        if (number := person.number if person else 0) != self._subject:
            self._subject = number
            self.setCurrentIndex(bool(person))

    def _show_status(self) -> None:
        picture = self._feed.result
        self._hint.setText(
            "Out of date"
            if picture and self._feed.problems
            else "No random effects yet. Add one under Variability."
            if picture and not picture.spreads
            else ""
        )
        self._hint.setVisible(bool(self._hint.text()))
