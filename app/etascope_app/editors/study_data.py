"""The study's data, with buttons that copy its covariates or a subject's doses into the simulation."""

from functools import partial

from PySide6.QtWidgets import QMenu

from etascope import EtascopeError
from etascope.formats.tables.imports import Use
from etascope.language.reading.reader import parse_model
from etascope.project.edits.study_data import kept_events, with_covariates_of_data, with_regimen_of
from etascope_app.editors.stored_table import StoredTableEditor
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, add_item, button, holder, menu_button, row

_LISTED_SUBJECTS = 200
_EXPLANATION = (
    "Doses, observations and covariates, in NONMEM's layout. The observations are drawn over the bands."
)


def use_study_covariates(session: Session) -> None:
    session.edit(
        "use the study's covariates",
        lambda project: with_covariates_of_data(project, parse_model(project.model)),
    )


class StudyDataSection(StoredTableEditor):
    def __init__(self, session: Session) -> None:
        super().__init__(session, ("data",), Use.DATA, _EXPLANATION)
        covariates = button(
            "Use its covariates",
            partial(use_study_covariates, session),
            tip="Draw the simulated subjects from the study's own.",
        )
        doses = menu_button("Add doses of", "Add a subject's doses as a regimen", self._offer)
        self._uses = holder(row(covariates, doses, STRETCH))
        self.body.addWidget(self._uses)

    def _refresh(self) -> None:
        super()._refresh()
        self._uses.setVisible(bool(self._session.project.data.lines))

    def _offer(self, menu: QMenu) -> None:
        try:
            ids = kept_events(self._session.project.data).ids or ("The subject",)
        except EtascopeError as error:
            self._session.refused.emit(str(error))
            return
        for index, name in enumerate(ids[:_LISTED_SUBJECTS]):
            add_item(menu, name, partial(self._add_regimen, index))

    def _add_regimen(self, subject: int) -> None:
        self._session.edit(
            "add a regimen", lambda project: with_regimen_of(project, parse_model(project.model), subject)
        )
