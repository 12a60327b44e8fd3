"""The simulated data set: a preview, and the way to export it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from etascope_app.panels.view import View
from etascope_app.state.jobs import Preview, preview_dataset
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.basics import STRETCH, add_item, button, label, menu_button, row
from etascope_app.widgets.fields import switch
from etascope_app.widgets.table import ResultTable

_DECOMPOSITION_TIP = (
    "Add the typical prediction, and what covariates, each level of random effect and the residual add. "
    "They sum to DV."
)


class DatasetPage(View):
    def __init__(self, session: Session, worker: Worker, export: Callable[[], None]) -> None:
        super().__init__(session, worker, preview_dataset)
        self.table, self.summary = ResultTable("Data set preview"), label(role="muted", wrap=True)
        self._draws = switch(
            session,
            ("export", "draws"),
            "Every draw",
            "Repeat the data set for each draw of the uncertain parameters.",
        )
        controls = row(
            menu_button("More columns", "More columns", self._offer),
            switch(session, ("export", "decompose"), "Decomposition", _DECOMPOSITION_TIP),
            self._draws,
            STRETCH,
            button("Export CSV…", export, primary=True, tip="Write every row, ready for NONMEM."),
        )
        self.arrange([controls, self.summary], self.table)
        session.changed.connect(lambda: self._draws.setVisible(session.project.uncertainty.method != "None"))

    def draw(self) -> None:
        preview: Preview | None = self.feed.result
        self.table.show_cells(*((preview.headings, preview.rows) if preview else ((), ())))
        self.summary.setText(_summary(preview) if preview else "")
        if preview and preview.project.export.decompose:
            last = max(index for index, name in enumerate(preview.headings) if name == "BY_RESIDUAL")
            self.table.scrollTo(self.table.cells.index(0, last))

    def _offer(self, menu: QMenu) -> None:
        model, kept = self.session.model, self.session.project.export.keep
        for name in model.variables if model else ():
            if model and name not in model.parameters and name not in model.covariates:
                changed = tuple(each for each in kept if each != name) if name in kept else (*kept, name)
                add_item(
                    menu,
                    name,
                    partial(self.session.set, "choose columns", ("export", "keep"), changed),
                    checked=name in kept,
                )


def _summary(preview: Preview) -> str:
    subject = preview.project.view.subject
    shown = (
        f"Subject {subject} is" if 0 < subject <= preview.project.subjects else f"{len(preview.rows):,} are"
    )
    key = f" Codes: {preview.key}." if preview.key else ""
    return (
        f"{preview.total_rows:,} rows for {preview.project.subjects:,} subjects. {shown} shown, "
        f"to six digits.{key}"
    )
