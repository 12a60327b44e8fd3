"""The categories of a covariate: a name and a share for each, and the percentage that this makes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from etascope import EtascopeError
from etascope.core.numbers import format_number
from etascope.project.edits.covariates import join_categories
from etascope.project.reading.categories import category_cells, category_faults, read_categories
from etascope_app.widgets.basics import IconButton, column, describe, label, row
from etascope_app.widgets.fields import Field


def _percent(share: float) -> str:
    return "< 0.1%" if 0 < share < 0.001 else f"= {format_number(round(100 * share, 1))}%"


class _CategoryLine(QWidget):
    def __init__(self, remove: Callable[[], None], add: Callable[[], None]) -> None:
        super().__init__()
        self.name = Field("Category", "As the model text spells it.")
        self.share = Field(
            "Share", "A count, a fraction or a percentage. Shares are scaled to sum to 100%.", 5
        )
        self.percent = label(role="muted")
        self.percent.setMinimumWidth(self.fontMetrics().horizontalAdvance("= 88.8%") + 4)
        self.percent.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.remove, self.add = IconButton("x", "Remove", remove), IconButton("plus", "Add", add)
        policy = self.add.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.add.setSizePolicy(policy)
        self.setLayout(
            row(
                self.name, label("share", "muted"), self.share, self.percent, self.remove, self.add, spacing=3
            )
        )


class CategoryShares(QWidget):
    def __init__(self, store: Callable[[str], None]) -> None:
        super().__init__()
        self._store = store
        self._cells: list[tuple[str, str]] = []
        self._lines: list[_CategoryLine] = []
        self._layout = column(spacing=1)
        self.setLayout(self._layout)

    def show_text(self, covariate: str, text: str, cause: str) -> None:
        self._cells = category_cells(text) or [("", "")]
        while len(self._lines) < len(self._cells):
            index = len(self._lines)
            self._lines.append(line := _CategoryLine(partial(self._remove, index), self._add))
            line.name.entered.connect(partial(self._enter, index, 0))
            line.share.entered.connect(partial(self._enter, index, 1))
            self._layout.addWidget(line)
        try:
            shares = list(read_categories(text).shares.values())
        except EtascopeError:
            shares = []
        faults = category_faults(self._cells) if cause else set()
        for index, line in enumerate(self._lines):
            line.setVisible(index < len(self._cells))
            if index >= len(self._cells):
                continue
            for place, (field, what) in enumerate(((line.name, "category"), (line.share, "share"))):
                field.setAccessibleName(f"{covariate} {what} {index + 1}")
                is_wrong = (index, place) in faults or (not faults and place == (not shares))
                field.show_value(self._cells[index][place], cause if is_wrong else "")
            line.percent.setText(_percent(shares[index] / sum(shares)) if shares else "")
            describe(line.remove, f"Remove {covariate} category {index + 1}", "Remove this category.")
            describe(line.add, f"Add a category to {covariate}", "Add a category.")
            line.remove.setEnabled(len(self._cells) > 1)
            line.add.setVisible(index == len(self._cells) - 1)

    def _enter(self, index: int, place: int, text: str) -> None:
        if index < len(self._cells):
            name, share = self._cells[index]
            self._cells[index] = (name, text) if place else (text, share)
            self._store(join_categories(self._cells))

    def _remove(self, index: int) -> None:
        self._store(join_categories([*self._cells[:index], *self._cells[index + 1 :]]))

    def _add(self) -> None:
        self._store(join_categories([*self._cells, ("", "")]))
        self._lines[len(self._cells) - 1].name.setFocus()
