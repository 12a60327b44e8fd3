"""What the library shows of a model before it is opened."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.figures.diagram import diagram_of
from etascope.formats.library.catalogue import LibraryEntry
from etascope.language.meaning.parameters import (
    Distribution,
    cv_from_variance,
    describe_effects,
    describe_parameters,
)
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.project.provenance import facts
from etascope_app.plots.diagram import DiagramView
from etascope_app.widgets.basics import STRETCH, Item, column, describe, holder, label

_DIAGRAM_COLUMNS = 5
_NOTHING = (
    "No model matches. Try fewer words, or open the nearest one and change its structure in the Model panel."
)


def _grid(rows: list[list[str]], muted: int) -> QGridLayout:
    """A grid of labels. Column `muted` is grey, and the last column wraps its text."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(3)
    for index, cells in enumerate(rows):
        for place, text in enumerate(cells):
            cell = label(text, "muted" if place == muted else "", wrap=place == len(cells) - 1)
            cell.setAlignment(Qt.AlignmentFlag.AlignTop)
            grid.addWidget(cell, index, place)
        grid.setColumnStretch(len(cells) - 1, 1)
    return grid


def _parameters(model: Model) -> list[list[str]]:
    spreads = {
        each.variable: f"CV {cv_from_variance(each.variance):.0f}%"
        if each.distribution is Distribution.LOG_NORMAL
        else f"SD {format_number(each.variance**0.5, 3)}"
        for each in describe_effects(model).values()
        if each.variable and not each.level
    }
    return [
        [
            each.title,
            f"{format_number(each.value, 4)} {each.unit}",
            spreads.get(each.variable, ""),
            each.description,
        ]
        for each in describe_parameters(model).values()
    ]


class LibraryPreview(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.viewport().setAutoFillBackground(False)
        describe(self, "Preview")

    def show_entry(self, entry: LibraryEntry | None) -> None:
        items = (
            [label(entry.title, "heading"), *self._details(entry)]
            if entry
            else [label(_NOTHING, "muted", wrap=True)]
        )
        self.setWidget(holder(column(*items, STRETCH, margin=14, spacing=10)))

    def _details(self, entry: LibraryEntry) -> list[Item]:
        try:
            project = entry.load()
            model = parse_model(project.model)
        except EtascopeError as error:
            return [label(str(error), "error", wrap=True)]
        diagram = DiagramView("Diagram of the model", largest=1.15)
        diagram.show_diagram(diagram_of(project, model, _DIAGRAM_COLUMNS))
        return [
            label(entry.description, wrap=True),
            diagram,
            _grid([list(each) for each in facts(model).items()], muted=0),
            label("Parameters", "heading"),
            _grid(_parameters(model), muted=3),
        ]
