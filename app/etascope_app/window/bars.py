"""The toolbar, the links to the examples, and the status bar."""

from collections.abc import Mapping

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QStatusBar, QToolBar, QToolButton, QWidget

from etascope.analyses.profiles.result import Profiles
from etascope.formats.library.bundled import examples
from etascope.project.document import MAX_SUBJECTS
from etascope.project.reading.population_rows import covariate_names
from etascope_app.session import Session
from etascope_app.widgets.actions import keys_of, title_of
from etascope_app.widgets.banner import Activity
from etascope_app.widgets.basics import STRETCH, button, describe, holder, label, row
from etascope_app.widgets.fields import CellChoice, CellField, CountField
from etascope_app.window.exports import Exports
from etascope_app.workers.fitter import Fitter
from etascope_app.workers.live_answer import LiveAnswer

_MESSAGE_MS = 10_000


def toolbar(session: Session, commands: Mapping[str, QAction], exports: Exports) -> QToolBar:
    bar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
    bar.toggleViewAction().setVisible(False)
    for names in (("new", "library", "open", "save"), ("undo", "redo"), ("manual",)):
        if bar.actions():
            bar.addSeparator()
        for action in (commands[name] for name in names):
            bar.addAction(action)
            action.setToolTip(f"{title_of(action)} ({keys_of(action)})")
            bar.widgetForAction(action).setAccessibleName(title_of(action))
    subjects = CountField(
        session, ("subjects",), "Subjects", f"How many subjects to simulate, up to {MAX_SUBJECTS:,}."
    )
    seed = CountField(session, ("seed",), "Seed", "The same seed gives the same subjects.")
    split = CellChoice(
        session,
        ("view", "split"),
        "Split by",
        "Split every view and table by a covariate. Covariates are added under Population.",
        lambda: covariate_names(session.project, session.model),
        "Nothing",
        clears=("view", "cuts"),
    )
    cuts_tip = "Where ranges meet, such as 50, 80. Empty: by category, or into thirds."
    cuts = holder(
        row(label("at"), CellField(session, ("view", "cuts"), "Split at", cuts_tip, 12, "auto")), compact=True
    )
    session.changed.connect(lambda: cuts.setVisible(split.currentIndex() > 0))
    rest = holder(
        row(
            STRETCH,
            label("Split by"),
            split,
            cuts,
            label("  Subjects"),
            subjects,
            label("  Seed"),
            seed,
            label("  "),
            button("Export plot…", exports.export_plot, tip="Write the plot in view as PNG, SVG or PDF."),
            button(
                "Export data…",
                exports.preview_or_export,
                primary=True,
                tip="Preview the simulated data set, and then write it.",
            ),
        )
    )
    rest.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(rest)
    return bar


def example_links(commands: Mapping[str, QAction]) -> QWidget:
    """A link to each drug's example. The first example is left out, since the window opens with it."""
    links = row(label("Try an example:", "muted"), spacing=0)
    links.setContentsMargins(0, 0, 8, 0)
    for title in list(examples())[1:]:
        link = QToolButton()
        link.setText(title.split()[0])
        link.setProperty("role", "link")
        describe(link, f"Example: {title}", f"Open the worked example “{title}”.")
        link.clicked.connect(commands[title].trigger)
        links.addWidget(link)
    return holder(links)


class StatusBar(QStatusBar):
    def __init__(self, live: LiveAnswer, exports: Exports, fitter: Fitter) -> None:
        super().__init__(sizeGripEnabled=False)
        self._live = live
        self.summary = label(role="muted")
        self.summary.setContentsMargins(8, 0, 0, 0)
        self.addWidget(self.summary)
        self.simulating = Activity(live.worker, "Simulating", live.cancel)
        self.addPermanentWidget(self.simulating)
        self.addPermanentWidget(Activity(exports.worker, "Exporting", exports.worker.cancel))
        self.fitting = Activity(fitter.worker, "Fitting", fitter.cancel)
        fitter.stepped.connect(lambda: self.fitting.caption.setText(f"{fitter.title}…"))
        self.addPermanentWidget(self.fitting)
        live.arrived.connect(self._summarise)

    def announce(self, text: str) -> None:
        self.showMessage(f"  {text}", _MESSAGE_MS)

    def _summarise(self) -> None:
        profiles: Profiles | None = self._live.result
        text = (
            f"{profiles.subjects:,} {'subject' if profiles.subjects == 1 else 'subjects'}" if profiles else ""
        )
        if profiles and profiles.curves:  # There are no curves while the plot is hidden.
            text += f", {profiles.solver} solver, {profiles.seconds * 1000:,.0f} ms"
        self.summary.setText(text)
