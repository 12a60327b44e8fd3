"""What the project asks, and where its model comes from."""

from collections.abc import Hashable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from etascope.language.model import Model
from etascope.project.provenance import facts, short_name
from etascope_app.session import Session
from etascope_app.widgets.basics import label
from etascope_app.widgets.section import Section


class AboutSection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "About", tip="The project's question, and the model's source and range.")

    def _paragraphs(self, model: Model) -> tuple[str, ...]:
        # Units are left out, since each parameter shows its own.
        stated = (f"{heading}: {text}" for heading, text in facts(model).items() if heading != "Units")
        return tuple(filter(None, [self.session.project.about, model.metadata.get("description"), *stated]))

    def shape(self, model: Model) -> Hashable:
        return self._paragraphs(model)

    def summary(self, model: Model) -> str:
        return short_name(model) or "this project"

    def build(self, model: Model, grid: QGridLayout) -> None:
        grid.setVerticalSpacing(6)
        for line, text in enumerate(self._paragraphs(model)):
            paragraph = label(text, "muted" if line else "", wrap=True)
            paragraph.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            paragraph.setMinimumWidth(1)  # A long address must not widen the page.
            grid.addWidget(paragraph, line, 0)
