"""The regimens, each with its tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtWidgets import QFormLayout, QSizePolicy, QStackedWidget, QWidget

from etascope.core.numbers import format_number
from etascope.project.arm import Arm
from etascope.project.document import BandRow, ChangeRow, DoseRow, RegimenEntry, RuleRow, ValueRow
from etascope.project.edits.nonmem_doses import as_nonmem, from_nonmem
from etascope.project.part import Place, Row
from etascope.project.reading.dose_rows import BY_BANDS
from etascope.project.reading.overrides import describe_override
from etascope.project.reading.population_rows import covariate_names
from etascope_app.editors import dosing_columns
from etascope_app.editors.regimens import RegimenList
from etascope_app.glossary import DATA_ITEMS
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, IconButton, column, holder, label, row
from etascope_app.widgets.fields import CellChoice, CellField, Choice, ProblemLabel
from etascope_app.widgets.sheet import Sheet, SheetColumn
from etascope_app.widgets.table import ResultTable

_HINTS = {
    "doses": "No doses yet. Type a time and an amount in the row above, or paste a table.",
    "changes": "To move, change or skip one dose, type its planned time above, or drag its mark on the plot.",
    "bands": f"Choose a covariate, list an amount for each band, and write {BY_BANDS} as a dose's amount.",
    "rules": "To adjust doses by what is measured, type the visits, a limit, and what to do then.",
    "overrides": "To ask “what if”, name a parameter or a covariate, and its value in this regimen.",
}
# Whether a regimen uses each of the other pages. The panel names those that are in use but not shown.
_IN_USE: dict[str, Callable[[RegimenEntry], object]] = {
    "Cycles, rounding": lambda regimen: any(each.cycles + each.rounding + each.cap for each in regimen.doses),
    "Single doses": lambda regimen: regimen.changes,
    "Dose bands": lambda regimen: regimen.bands,
    "Adherence": lambda regimen: regimen.missed + regimen.timing,
    "Rules": lambda regimen: regimen.rules,
    "Overrides": lambda regimen: regimen.overrides,
}


class DosingPanel(QWidget):
    """The tables of the selected regimen, one page at a time."""

    def __init__(self, session: Session, regimens: RegimenList) -> None:
        super().__init__()
        self._session = session
        self.regimens = regimens
        self._followers: list[Sheet | CellField | CellChoice] = []
        self.raw, self._raw_remark = ResultTable("NONMEM events", DATA_ITEMS), label(role="muted", wrap=True)
        self.meanings = label(role="muted", wrap=True)
        self.meanings.setAccessibleName("Meaning of the overrides")
        pages = self._make_pages()
        self._pages = QStackedWidget()
        for page in pages.values():
            self._pages.addWidget(page)
        self._page = Choice("Dosing page", "What to edit of this regimen.", pages)
        self._page.activated.connect(self._pages.setCurrentIndex)
        self._pages.currentChanged.connect(self._refresh)
        self._tools = [
            IconButton("plus", "Add a row", lambda: self._on_sheet(Sheet.add_row)),
            IconButton("copy", "Duplicate rows", lambda: self._on_sheet(Sheet.duplicate_rows)),
            IconButton("trash", "Delete rows", lambda: self._on_sheet(Sheet.delete_rows)),
        ]
        self._in_force = label(role="muted")
        top = row(self._page, self._in_force, *self._tools, spacing=4)
        top.setStretch(1, 1)
        self._in_force.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        complaint = ProblemLabel(session, lambda: [("regimens",)])
        layout = column(
            top,
            self._pages,
            complaint,
            spacing=4,
        )
        layout.setContentsMargins(10, 6, 10, 6)
        self.setLayout(layout)
        self.setMaximumHeight(140)
        session.changed.connect(self._refresh)
        self.regimens.chosen.connect(self._follow)

    def _place(self, field: str) -> Callable[[], Place]:
        return lambda: ("regimens", self.regimens.index, field)

    def _covariates(self) -> list[str]:
        return covariate_names(self._session.project, self._session.model)

    def _sheet(self, field: str, name: str, blank: Row, columns: Sequence[SheetColumn]) -> Sheet:
        sheet = Sheet(
            self._session,
            self._place(field),
            name,
            blank,
            columns,
            self._next_dose if field == "doses" else None,
            hint=_HINTS[field],
        )
        self._followers.append(sheet)
        return sheet

    def _field(self, field: str, name: str, tip: str, hint: str) -> CellField:
        widget = CellField(self._session, self._place(field), name, tip, 8, hint)
        self._followers.append(widget)
        return widget

    def _make_pages(self) -> dict[str, QWidget]:
        session = self._session
        self.sheet = self._sheet("doses", "Doses", DoseRow(), dosing_columns.dose_columns(session))
        self.sheet.translate = lambda grid: from_nonmem(grid, session.model) if session.model else grid
        cycles = self._sheet("doses", "Cycles and rounding", DoseRow(), dosing_columns.cycle_columns(session))
        # Only a paste of time and amount alone makes new rows. Cycles and rounding apply to existing doses,
        # whose route and interval are on another page.
        cycles.are_new_rows = lambda filled: filled == {0, 1}
        changes = self._sheet("changes", "Single doses", ChangeRow(), dosing_columns.change_columns(session))
        bands = self._sheet("bands", "Dose bands", BandRow(), dosing_columns.band_columns(session))
        by = CellChoice(
            session,
            self._place("band_covariate"),
            "Bands of",
            "The covariate that decides the dose.",
            self._covariates,
            "Choose",
        )
        self._followers.append(by)
        adherence = QFormLayout()
        adherence.addRow(
            "Doses missed (%)",
            self._field("missed", "Doses missed", "Each subject misses this share at random.", "0"),
        )
        adherence.addRow(
            "Missed in a row, on average",
            self._field("run_length", "Missed in a row", "Empty: each dose is missed independently.", "–"),
        )
        adherence.addRow(
            "Timing error, SD",
            self._field(
                "timing", "Timing error", "Of every dose but the first. A unit may follow: 30 min.", "0"
            ),
        )
        rules = self._sheet("rules", "Rules", RuleRow(), dosing_columns.rule_columns(session))
        overrides = self._sheet(
            "overrides", "Overrides", ValueRow(), dosing_columns.override_columns(session)
        )
        further = (
            cycles,
            changes,
            holder(row(column(label("Bands of"), by, STRETCH), bands)),
            holder(adherence),
            rules,
            holder(column(overrides, self.meanings, spacing=2)),
        )
        return {
            "Doses": self.sheet,
            **dict(zip(_IN_USE, further, strict=True)),
            "NONMEM view": holder(column(self.raw, self._raw_remark)),
        }

    def _shown_sheet(self) -> Sheet | None:
        page = self._pages.currentWidget()
        return page if isinstance(page, Sheet) else page.findChild(Sheet) if page else None

    def _on_sheet(self, act: Callable[[Sheet], None]) -> None:
        if sheet := self._shown_sheet():
            act(sheet)

    def _arm(self) -> Arm | None:
        study = self._session.checked.study
        return next((arm for arm in study.arms if arm.index == self.regimens.index), None) if study else None

    def _next_dose(self, rows: tuple[DoseRow, ...]) -> DoseRow:
        """The row that Add appends: a copy of the last row, starting after its last dose."""
        filled, arm = [each for each in rows if each.amount.strip()], self._arm()
        if not filled:
            return DoseRow(
                time="0", amount="100", route=next(iter(dosing_columns.route_names(self._session)), "")
            )
        last = arm.planned.series[-1] if arm else None
        return filled[-1].model_copy(
            update={"time": format_number(last.last + (last.interval or 24)) if last else "", "start": ""}
        )

    def _follow(self) -> None:
        for follower in self._followers:
            follower.refresh()
        self._refresh()

    def _refresh(self, *_: object) -> None:
        regimen = self._session.project.regimens[self.regimens.index]
        self._page.setCurrentIndex(self._pages.currentIndex())
        for tool in self._tools:
            tool.setEnabled(self._shown_sheet() is not None)
        unseen = [
            title.lower()
            for title, used in _IN_USE.items()
            if used(regimen) and title != self._page.currentText()
        ]
        self._in_force.setText(f" Also in force: {'; '.join(unseen)}." if unseen else "")
        self._show_meanings()
        if self.raw.isVisible():
            self._show_events()

    def _show_meanings(self) -> None:
        arm, study = self._arm(), self._session.checked.study
        said = (
            [
                describe_override(study.model, replace(arm.population, steps=arm.changes), each)
                for each in arm.overrides
            ]
            if arm and study
            else []
        )
        self.meanings.setText(" ".join(said))
        self.meanings.setVisible(bool(said))

    def _show_events(self) -> None:
        arm, model = self._arm(), self._session.model
        self.raw.show_cells(
            *(as_nonmem(arm.regimen, model) if arm and model and arm.regimen.series else ((), ()))
        )
        self._raw_remark.setText("Doses differ by subject. The data set has each one's own.")
        self._raw_remark.setVisible(bool(arm and arm.regimen.is_individual))
