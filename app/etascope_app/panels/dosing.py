"""The dosing table and the sampling times."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QStackedWidget, QWidget

from etascope.dosing.events import as_text
from etascope.dosing.regimen import Start, design
from etascope.numbers import format_number
from etascope.project.document import DoseRow, Place
from etascope.project.dose_rows import MODELLED, routes
from etascope_app.state.session import Session
from etascope_app.widgets.basics import STRETCH, chip, column, label, row
from etascope_app.widgets.fields import CellField, Complaint
from etascope_app.widgets.sheet import Sheet, SheetColumn
from etascope_app.widgets.table import ResultTable

_NONMEM_ITEMS = ("TIME", "EVID", "AMT", "CMT", "RATE", "DUR", "II", "ADDL", "SS")
_SAMPLING_TIP = (
    "When the data set has observations, such as “0.5, 1, 2, 4 to 24 by 4”. "
    "The plot does not depend on them. "
    "A sample at the time of a dose is taken just after it."
)


class DosingPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.sheet = Sheet(session, self._place, "Doses", DoseRow(), self._columns(), self._next_dose)
        self.raw = ResultTable("NONMEM events")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.sheet)
        self._pages.addWidget(self.raw)
        self._tools = self.sheet.buttons()
        self._as_nonmem = chip(
            "NONMEM view",
            "NONMEM view",
            "Show the same doses as NONMEM's event rows.",
            lambda _: self._refresh(),
        )
        sampling = CellField(
            session, ("sampling",), "Sampling times", _SAMPLING_TIP, hint="0.5, 1, 2, 4 to 24 by 4"
        )
        self._sampling_title, self._samples = label(), label(role="muted")
        self.setLayout(
            column(
                row(label("Dosing", "heading"), STRETCH, self._as_nonmem, *self._tools, spacing=2),
                self._pages,
                row(self._sampling_title, sampling, self._samples),
                Complaint(session, lambda: [self._place(), ("sampling",)]),
                margin=10,
            )
        )
        session.changed.connect(self._refresh)

    def _place(self) -> Place:
        return ("regimens", 0, "doses")

    def _unit(self, of: str) -> Callable[[], str]:
        return lambda: self._session.model.unit(of) if self._session.model else ""

    def _routes(self) -> list[str]:
        return list(routes(self._session.model)) if self._session.model else []

    def _columns(self) -> list[SheetColumn]:
        time = self._unit("time")
        infusion = (
            "Empty for a bolus. Type a length (0.5, or 30 min) or a rate (50 mg/h), "
            "or take either from the model."
        )
        start = (
            "Steady state: as if the dose had always been given at this interval. Reset: "
            "empty the body first."
        )
        return [
            SheetColumn("time", "Time", "When the first dose is given. A unit may follow: 2 days.", time),
            SheetColumn(
                "amount",
                "Amount",
                "The amount of each dose. A unit may follow: 1 g.",
                self._unit("dosing"),
                aliases=("dose", "amt"),
            ),
            SheetColumn("route", "Route", "Where the dose goes.", options=self._routes, aliases=("cmt",)),
            SheetColumn(
                "infusion",
                "Infusion",
                infusion,
                time,
                lambda: ["", *MODELLED],
                ("duration", "dur", "infusion length"),
            ),
            SheetColumn(
                "interval", "Every", "The time from one dose to the next.", time, aliases=("ii", "tau")
            ),
            SheetColumn(
                "count",
                "Doses",
                "The number of doses, with the first.",
                aliases=("number of doses", "n"),
                width=5,
            ),
            SheetColumn("start", "Start", start, options=lambda: list(Start), width=9),
        ]

    def _next_dose(self, rows: tuple[DoseRow, ...]) -> DoseRow:
        """Like the last row, and after it."""
        study = self._session.checked.study
        filled = [each for each in rows if each.amount.strip()]
        if not filled:
            return DoseRow(time="0", amount="100", route=next(iter(self._routes()), ""))
        last = study.arms[0].series[-1] if study else None
        time = format_number(last.last + (last.interval or 24)) if last else ""
        return filled[-1].model_copy(update={"time": time, "start": ""})

    def _refresh(self) -> None:
        study, unit = self._session.checked.study, self._unit("time")()
        self._sampling_title.setText(f"Sampling times ({unit})" if unit else "Sampling times")
        self._samples.setText(
            f"{len(study.sampling):,} sample{'s' * (len(study.sampling) != 1)}" if study else ""
        )
        raw = self._as_nonmem.isChecked()
        self._pages.setCurrentIndex(raw)
        for tool in self._tools:
            tool.setEnabled(not raw)
        rows = []
        if raw and study and study.arms[0].series:
            events = design(study.arms[0].series, np.empty(0))
            rows = [
                [as_text(float(events[item][index])) or "." for item in _NONMEM_ITEMS]
                for index in range(len(events))
            ]
        self.raw.show_cells(_NONMEM_ITEMS, rows)
