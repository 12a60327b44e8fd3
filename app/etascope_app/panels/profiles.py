"""The concentration plot, with its options."""

from functools import partial

from PySide6.QtWidgets import QWidget

from etascope.project.pipeline import INDIVIDUALS
from etascope.simulation.run import summarise_failures
from etascope_app.plots.profile import ProfilePlot
from etascope_app.state.feed import Feed
from etascope_app.widgets.banner import Banner
from etascope_app.widgets.basics import STRETCH, chip, column, label, row
from etascope_app.widgets.fields import CellField, Choice

_BANDS = (50, 80, 90, 95, 99)
_SWITCHES = {
    "residual": ("Residual error", "Show the spread of measurements, not just of true values."),
    "individuals": ("Individuals", f"Draw the true curves of the first {INDIVIDUALS} subjects."),
    "log_axis": ("Log axis", "Use a logarithmic axis."),
}


class ProfilesPanel(QWidget):
    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed, self._session = feed, feed.session
        session = feed.session
        self.plot = ProfilePlot()
        self._output = Choice("Output", "The output to draw.")
        self._output.chosen.connect(lambda name: session.set("choose the output", ("view", "output"), name))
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
            field: chip(
                title,
                f"{title} switch",
                tip,
                partial(session.set, f"switch {title.lower()}", ("view", field)),
            )
            for field, (title, tip) in _SWITCHES.items()
        }
        until = CellField(
            session,
            ("view", "until"),
            "Plot until",
            "Where the plot ends. Empty follows the doses and samples.",
            5,
            "auto",
        )
        self._unit = label(role="muted")
        self.banner = Banner(feed, self._notice)
        options = row(self._output, label("Bands", "muted"), *self._bands.values(), spacing=4)
        options.addSpacing(14)
        options.addLayout(
            row(*self._switches.values(), STRETCH, label("Until", "muted"), until, self._unit, spacing=4)
        )
        layout = column(options, self.banner, self.plot, margin=8)
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)
        session.changed.connect(self._show_options)
        session.drag_ended.connect(self._draw)
        feed.arrived.connect(self._draw)
        feed.status_changed.connect(lambda: self.plot.set_stale(bool(feed.problems) or feed.was_cancelled))

    def _set_band(self, width: int, shown: bool) -> None:
        bands = {*self._session.project.view.bands} - {width} | ({width} if shown else set())
        self._session.set("change the bands", ("view", "bands"), tuple(sorted(bands)))

    def _show_options(self) -> None:
        view, model = self._session.project.view, self._session.model
        outputs = [output.name for output in model.outputs] if model else [""]
        self._output.show_value(view.output if view.output in outputs else outputs[0], outputs)
        self._output.setVisible(len(outputs) > 1)
        self._unit.setText(model.unit("time") if model else "")
        for width, widget in self._bands.items():
            widget.setChecked(width in view.bands)
        for field, widget in self._switches.items():
            widget.setChecked(getattr(view, field))

    def _draw(self) -> None:
        self.plot.draw(self._feed.result, dragging=self._session.is_dragging)

    def _notice(self) -> str:
        picture = self._feed.result
        if picture.failures:
            return summarise_failures(picture.failures, picture.subjects).replace(
                "on.\n", "on; the bands are of the rest.\n", 1
            )
        return "\n".join(picture.notes)
