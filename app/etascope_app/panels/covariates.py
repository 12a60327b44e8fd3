"""Values for the names that the model uses and does not define."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtWidgets import QGridLayout

from etascope.language.model import Model
from etascope.project.edits import set_covariate
from etascope_app.state.session import Session
from etascope_app.widgets.basics import label
from etascope_app.widgets.fields import Field
from etascope_app.widgets.section import Section


class CovariateSection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Covariates")

    def shape(self, model: Model) -> Hashable:
        return tuple((name, each.categories) for name, each in model.covariates.items())

    def build(self, model: Model, grid: QGridLayout) -> None:
        for line, (name, covariate) in enumerate(model.covariates.items()):
            field = Field(name, model.metadata.get(f"covariateData.{name}", ""))
            field.setPlaceholderText(", ".join(covariate.categories) or "value")
            field.entered.connect(partial(self._enter, name))
            grid.addWidget(label(name), line, 0)
            grid.addWidget(field, line, 1)
            self.updates.append(partial(self._update, name, field))

    def _enter(self, name: str, text: str) -> None:
        self.session.edit(f"change {name}", lambda project: set_covariate(project, name, text))

    def _update(self, name: str, field: Field, model: Model) -> None:
        rows = [(index, row) for index, row in enumerate(self.session.project.covariates) if row.name == name]
        problems = self.session.problems_in(
            ("covariate", name), *(("covariates", index) for index, _ in rows)
        )
        field.show_value(rows[0][1].value if rows else "", problems[0].cause if problems else "")
