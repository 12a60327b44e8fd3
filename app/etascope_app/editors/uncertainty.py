"""The Uncertainty page: how well the population's parameters are known."""

from collections.abc import Hashable

from PySide6.QtWidgets import QGridLayout, QWidget

from etascope.formats.tables.imports import Use
from etascope.language.meaning.captions import estimate_captions
from etascope.language.meaning.parameters import describe_parameters
from etascope.language.model import Model
from etascope.project.document import ValueRow
from etascope_app.editors.stored_table import StoredTableEditor
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, column, holder, label, row
from etascope_app.widgets.fields import CellChoice, CellField, NamedField, ProblemLabel, switch
from etascope_app.widgets.fold import side_page
from etascope_app.widgets.section import Section

_HERE = ("uncertainty",)
_NAMES = (
    "Name each column as in the text, with values on that scale: a random effect for its variance, "
    "a:b for a covariance."
)
_NEW_SUBJECTS_TIP = (
    "Off: every draw has the same people, so confidence bands show uncertainty alone. On: "
    "as in repeated trials."
)


def _titles(model: Model) -> tuple[tuple[str, str, str], ...]:
    """Each estimate's name, caption and unit."""
    captions = estimate_captions(model)
    units = {
        name: "points" if view.error_term == "prop" else view.unit
        for name, view in describe_parameters(model).items()
    }
    return tuple((name, captions[name], units.get(name, "")) for name in [*model.parameters, *model.effects])


class _StandardErrorSection(Section):
    """A field for the standard error of each parameter and variance."""

    def shape(self, model: Model) -> Hashable:
        return _titles(model) if self.session.project.uncertainty.method == "Standard errors" else ()

    def starts_open(self, model: Model) -> bool:
        return True

    def build(self, model: Model, grid: QGridLayout) -> None:
        tip = "In the parameter's own unit, or relative with a percent sign: 14%. Empty for none."
        grid.addWidget(label(tip, "muted", wrap=True), 0, 0, 1, 3)
        for line, (name, title, unit) in enumerate(_titles(model), start=1):
            grid.addWidget(label(title, wrap=True), line, 0)
            grid.addWidget(
                NamedField(
                    self.session, (*_HERE, "errors"), ValueRow(), name, "value", f"SE of {title}", tip, 8
                ),
                line,
                1,
            )
            grid.addWidget(label(f"{unit} or %" if unit else "or %", "muted"), line, 2)
        grid.setColumnStretch(0, 1)


class UncertaintyPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._tables = {
            "Covariance matrix": StoredTableEditor(
                session,
                (*_HERE, "matrix"),
                Use.MATRIX,
                f"Of the estimates; one triangle is enough. {_NAMES}",
            ),
            "Table of draws": StoredTableEditor(
                session,
                (*_HERE, "table"),
                Use.DRAWS,
                f"A row for each bootstrap or posterior draw. {_NAMES}",
            ),
        }
        method = CellChoice(
            session,
            (*_HERE, "method"),
            "Uncertainty from",
            "What is known about the estimates' precision.",
            lambda: ["None", "Standard errors", *self._tables],
        )
        draws = CellField(session, (*_HERE, "draws"), "Draws", "How many sets of parameters to simulate.", 5)
        self._options = holder(
            row(
                label("Draws"),
                draws,
                switch(session, (*_HERE, "new_subjects"), "New subjects in each", _NEW_SUBJECTS_TIP),
                STRETCH,
            )
        )
        self._method = label(role="muted", wrap=True)
        complaint = ProblemLabel(session, lambda: [(*_HERE, "errors"), (*_HERE, "draws")], say_where=False)
        parts = (
            row(label("From", "heading"), method, STRETCH),
            self._options,
            self._method,
            complaint,
            _StandardErrorSection(session, "Standard errors"),
        )
        self.setLayout(column(side_page(*parts, *self._tables.values())))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        method, study = self._session.project.uncertainty.method, self._session.checked.study
        self._options.setVisible(method != "None")
        for name, table in self._tables.items():
            table.setVisible(name == method)
        idle = (
            "Variability is how people differ. "
            "Uncertainty is how well the typical values and variances are known. "
            "To add confidence bands, choose above what you have from a fit or a paper."
        )
        if method != "None":
            idle = "Confidence bands appear once you fill this in."
        self._method.setText(study.draws.method if study and study.draws else idle)
