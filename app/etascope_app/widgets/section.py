"""A titled part of the side panel, whose controls follow the model."""

from collections.abc import Callable, Hashable

from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from etascope.language.model import Model
from etascope.project.edits import model as edits
from etascope.project.reading.problems import Problem
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, column, explained, holder, label, row, section_title
from etascope_app.widgets.fields import Field, bring_forward


class Section(QWidget):
    """The base class of the panel's sections. Controls are rebuilt only when `shape` returns a new value."""

    def __init__(self, session: Session, title: str, *tools: QWidget) -> None:
        super().__init__()
        self.session = session
        self.updates: list[Callable[[Model], None]] = []
        self._shape: Hashable = object()
        self._content = QWidget()
        self._entries: dict[tuple[str, ...], Field] = {}
        self._layout = column(row(section_title(title), STRETCH, *tools), self._content, spacing=4)
        self.setLayout(self._layout)
        session.changed.connect(self.refresh)
        session.drag_ended.connect(self.refresh)
        session.replaced.connect(self._forget)
        session.reveal.connect(self._reveal)

    def shape(self, model: Model) -> Hashable:
        """A key for the parts of the model that decide which controls exist.

        A false key hides the section.
        """
        raise NotImplementedError

    def build(self, model: Model, grid: QGridLayout) -> None:
        """Add the controls to `grid`, and to `updates` a function for each that shows its value."""
        raise NotImplementedError

    @staticmethod
    def begin_row(grid: QGridLayout, title: str, tip: str, widest: int) -> int:
        """Start a row with its label, and return the row for its controls. A wide label goes above them."""
        name, line = explained(title, tip), grid.rowCount()
        if name.sizeHint().width() <= widest:
            name.setMinimumWidth(max(name.sizeHint().width(), 40))
            grid.addWidget(name, line, 0)
            return line
        name.setMinimumWidth(widest)
        grid.addWidget(name, line, 0, 1, -1)
        return line + 1

    def below(self, layout: QLayout) -> None:
        """Add controls at the bottom that are kept when the others are rebuilt."""
        self._layout.addLayout(layout)

    def refresh(self) -> None:
        model = self.session.model
        self.setEnabled(self.session.checked.model is not None)
        shape = self.shape(model) if model else None
        if shape != self._shape:
            self._shape, self.updates, self._entries = shape, [], {}
            grid = QGridLayout()
            grid.setContentsMargins(0, 0, 0, 0)
            grid.setHorizontalSpacing(6)
            grid.setVerticalSpacing(4)
            old, self._content = self._content, holder(grid)
            self._layout.replaceWidget(old, self._content)
            old.hide()
            old.deleteLater()
            if model and shape:
                self.build(model, grid)
            self.setHidden(not shape)
        for update in self.updates if model else []:
            assert model
            update(model)

    def _forget(self) -> None:
        self._shape = object()

    def enter(
        self, title: str, field: str, names: tuple[str, ...], text: str, *, sliding: bool = False
    ) -> None:
        self.session.edit(
            f"change {title}",
            lambda project: edits.enter(project, field, names, text),
            names if sliding else None,
        )

    def entry(
        self,
        title: str,
        field: str,
        names: tuple[str, ...],
        value: Callable[[Model], str],
        tip: str,
        width: int,
    ) -> Field:
        """A field for a number in the model text. A refused entry stays in the field until Escape."""
        widget = self._entries[field, *names] = Field(title, tip, width)
        widget.entered.connect(lambda text: self.enter(title, field, names, text))
        widget.escaped.connect(
            lambda: self.session.edit(f"restore {title}", lambda project: edits.withdraw(project, names))
        )

        def update(model: Model) -> None:
            refusals = (
                each for each in self.session.project.refusals if (each.field, each.names) == (field, names)
            )
            refusal = next(refusals, None)
            widget.show_value(
                *((refusal.text, refusal.cause) if refusal else (value(model), self.flaw(names)))
            )

        self.updates.append(update)
        return widget

    def flaw(self, names: tuple[str, ...]) -> str:
        """What is wrong with a value that is already in the model text, such as an impossible correlation."""
        return ""

    def complaint(self, grid: QGridLayout, cause: Callable[[], str]) -> None:
        """Add an error line below the last row. It is shown while `cause` returns a message."""
        message = label(role="error", wrap=True)
        grid.addWidget(message, grid.rowCount(), 0, 1, -1)

        def update(model: Model) -> None:
            message.setText(cause())
            message.setVisible(bool(message.text()))

        self.updates.append(update)

    def refusal_of(self, *wanted: tuple[str, ...]) -> Callable[[], str]:
        return lambda: next(
            (each.cause for each in self.session.project.refusals if each.names in wanted), ""
        )

    def _reveal(self, problem: Problem) -> None:
        for key, field in self._entries.items():
            if problem.place == ("entry", *key) or (
                problem.place == ("correlations",) and self.flaw(key[1:])
            ):
                bring_forward(field)
