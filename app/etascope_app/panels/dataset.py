"""The simulated data set: a preview, and the way to export it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from etascope_app.state.feed import Feed
from etascope_app.state.jobs import Preview, preview_dataset
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.banner import Banner
from etascope_app.widgets.basics import add_item, button, column, label, menu_button, row
from etascope_app.widgets.table import ResultTable


class DatasetPanel(QWidget):
    def __init__(self, session: Session, worker: Worker, export: Callable[[], None]) -> None:
        super().__init__()
        self._session = session
        self.feed = Feed(session, worker, preview_dataset, active=False)
        self.table = ResultTable("Data set preview")
        self._summary = label("Preparing the preview…", "muted", wrap=True)
        self._export = button("Export CSV…", export, primary=True, tip="Write every row, ready for NONMEM.")
        top = row(self._summary, menu_button("More columns", "More columns", self._offer), self._export)
        top.setStretch(0, 1)
        self.setLayout(column(top, Banner(self.feed), self.table, margin=8))
        self.feed.arrived.connect(self._show)
        self.feed.status_changed.connect(self._show_status)

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.feed.set_active(False)

    def _show(self) -> None:
        preview: Preview | None = self.feed.result
        self.table.show_cells(*((preview.headings, preview.rows) if preview else ((), ())))
        if preview:
            shown = (
                f" The first {len(preview.rows):,} are shown."
                if len(preview.rows) < preview.total_rows
                else ""
            )
            key = f" Codes: {preview.key}." if preview.key else ""
            self._summary.setText(
                f"{preview.total_rows:,} rows for {preview.project.subjects:,} subjects.{shown}{key}"
            )

    def _show_status(self) -> None:
        self._export.setEnabled(not self.feed.problems)
        self.table.setEnabled(not self.feed.problems)

    def _offer(self, menu: QMenu) -> None:
        model, kept = self._session.model, self._session.project.keep
        for name in model.variables if model else ():
            if model and name not in model.parameters and name not in model.covariates:
                changed = tuple(each for each in kept if each != name) if name in kept else (*kept, name)
                add_item(
                    menu,
                    name,
                    partial(self._session.set, "choose columns", ("keep",), changed),
                    checked=name in kept,
                )
