"""The concentration plot, with its options."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor, QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from etascope.analyses.profiles.analysis import PROFILES
from etascope.analyses.profiles.curves import INDIVIDUALS
from etascope.analyses.profiles.observed import CaptionNote
from etascope.metrics.statistics import CONFIDENCE
from etascope.project.document import Project
from etascope.project.edits.regimens import change_dose
from etascope.project.reading.quantities import units_like
from etascope_app.plots.profile import ProfilePlot
from etascope_app.views.attainment_line import AttainmentLine
from etascope_app.views.services import ViewServices
from etascope_app.widgets.banner import Banner
from etascope_app.widgets.basics import STRETCH, add_item, chip, column, holder, label, row
from etascope_app.widgets.fields import CellChoice, CellField, switch

_BANDS = (50, 80, 90, 95, 99)
_SWITCHES = {
    "residual": ("Residual error", "Show the spread of measurements, not just of true values."),
    "individuals": (
        "Individuals",
        f"Draw the true curves of {INDIVIDUALS} subjects. Click one to select it.",
    ),
    "log_axis": ("Log axis", "Use a logarithmic axis."),
    "panels": ("Panels", "A panel for each regimen or stratum, in place of one plot."),
}
_UNCERTAIN = {
    "typical_band": (
        "CI of typical curve",
        f"Where the typical subject's curve lies, with {CONFIDENCE}% confidence.",
    ),
    "percentile_bands": (
        "CI of percentiles",
        "Around the median and the widest band's edges. This simulates everybody for each draw.",
    ),
    "draw_lines": ("Line for each draw", "The typical curve under each of up to 100 draws."),
}


class ProfilesPanel(QWidget):
    def __init__(self, services: ViewServices) -> None:
        super().__init__()
        feed, session = services.live, services.session
        self.feed, self._session = feed, session
        self.plot = ProfilePlot()
        self._output = CellChoice(
            session, ("view", "output"), "Output", "The output to draw.", session.output_names
        )
        self._units = [
            CellChoice(
                session,
                ("view", field),
                name,
                "The unit of this axis. The model keeps its own.",
                partial(self._units_of, field),
            )
            for field, name in (("time_unit", "Time axis unit"), ("output_unit", "Output axis unit"))
        ]
        self._bands = {
            width: chip(
                f"{width}%",
                f"{width}% band",
                f"The band from percentile {50 - width / 2:g} to {50 + width / 2:g}.",
                partial(self._set_band, width),
            )
            for width in _BANDS
        }
        self._switches = {
            field: switch(session, ("view", field), *texts) for field, texts in _SWITCHES.items()
        }
        self._uncertain = holder(
            row(
                label("Uncertainty", "muted"),
                *(switch(session, ("view", field), *texts) for field, texts in _UNCERTAIN.items()),
                STRETCH,
                spacing=4,
            )
        )
        until = CellField(
            session,
            ("view", "until"),
            "Plot until",
            "Where the plot ends, in the model's unit or with one: 2 weeks.",
            5,
            "auto",
        )
        self.attainment = AttainmentLine(session, services.worker)
        self.caption = label(role="muted", wrap=True)
        self.caption.hide()
        self.banner = Banner(feed, self._notice)
        options = row(self._output, *self._bands.values(), spacing=3)
        options.addSpacing(10)
        options.addLayout(row(*self._switches.values(), spacing=3))
        options.addStretch()
        self._axes = holder(row(label("Until", "muted"), until, *self._units, spacing=3), compact=True)
        self._rows = options, row(self._uncertain, STRETCH)
        options.addWidget(self._axes)
        layout = column(
            *self._rows, self.banner, self.plot, self.caption, self.attainment, margin=8, spacing=4
        )
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)
        self._before_drag = session.project
        self._drawn: Project | None = None
        session.changed.connect(self._show_options)
        session.drag_ended.connect(self._draw)
        feed.arrived.connect(self._draw)
        feed.status_changed.connect(self._show_status)
        self.plot.picked.connect(partial(session.set, "select a subject", ("view", "subject")))
        self.plot.dose_grabbed.connect(self._grab_dose)
        self.plot.dose_moved.connect(self._move_dose)
        self.plot.dose_dropped.connect(session.end_drag)
        self.plot.dose_menu.connect(self._offer_skip)

    def _units_of(self, field: str) -> list[str]:
        session = self._session
        outputs, shown = session.output_names(), session.project.view.output
        if not outputs:
            return []
        output = shown if shown in outputs else outputs[0]
        return units_like(session.unit("time" if field == "time_unit" else output))

    def _set_band(self, width: int, shown: bool) -> None:
        bands = {*self._session.project.view.bands} - {width} | ({width} if shown else set())
        self._session.set("change the bands", ("view", "bands"), tuple(sorted(bands)))

    def _show_options(self) -> None:
        project, study = self._session.project, self._session.checked.study
        for choice in (self._output, *self._units):
            choice.setVisible(choice.count() > 1)
        for width, widget in self._bands.items():
            widget.setChecked(width in project.view.bands)
        if study and (question := self._session.checked.question(PROFILES)):
            self._switches["panels"].setVisible((len(study.arms) > 1) != bool(question.split.covariate))
            self._uncertain.setVisible(study.draws is not None)
        self._place_axes()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_axes()

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.change(has_curves=True)

    def hideEvent(self, event: QHideEvent) -> None:
        if self.window().isVisible():  # Else it is closing, and its worker has stopped.
            self.feed.change(has_curves=False)

    def _place_axes(self) -> None:
        """The axes' controls go to the second row where they would squeeze the first."""
        first, second = self._rows
        others = [self._output, *self._bands.values(), *self._switches.values()]
        needed = sum(
            each.sizeHint().width() + 3
            for each in (*others, self._axes)
            if each is self._axes or not each.isHidden()
        )
        wanted, other = (first, second) if needed + 26 <= self.width() else (second, first)
        if wanted.indexOf(self._axes) < 0:
            other.removeWidget(self._axes)
            wanted.addWidget(self._axes)

    def _show_status(self) -> None:
        result = self.feed.result
        was_hidden = result and not result.curves and self.plot.profiles and self._drawn != self.feed.project
        stale = bool(self.feed.problems or self.feed.was_cancelled or was_hidden)
        self.plot.set_stale(stale)

    def _draw(self) -> None:
        profiles = self.feed.result
        if profiles and not profiles.curves:
            return
        self._drawn = self.feed.project
        self.plot.draw(profiles, dragging=self._session.is_dragging)
        self.caption.setText(profiles.observed.caption if profiles and profiles.observed else "")
        self.caption.setVisible(bool(self.caption.text()))

    def _grab_dose(self) -> None:
        self._before_drag = self._session.project
        self._session.begin_drag()

    def _move_dose(self, regimen: int, time: float, new_time: float) -> None:
        self._session.edit(
            "move a dose", lambda _: change_dose(self._before_drag, regimen, time, new_time), "dose"
        )

    def _offer_skip(self, regimen: int, time: float) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_item(
            menu,
            "Skip this dose",
            lambda: self._session.edit(
                "skip a dose", lambda project: change_dose(project, regimen, time, None)
            ),
        )
        menu.popup(QCursor.pos())

    def _notice(self) -> str:
        return "\n".join(note for note in self.feed.result.notes if not isinstance(note, CaptionNote))
