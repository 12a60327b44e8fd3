"""The Sensitivity page, which asks about the measure of the Exposure page."""

from etascope.analyses.sensitivity.analysis import SENSITIVITY, SensitivityAnswer
from etascope.project.arm import Arm
from etascope.project.reading.population_rows import covariate_names
from etascope_app.views.question_parts import measure_parts, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import column, describe, scrolling
from etascope_app.widgets.fields import CellField, Choice
from etascope_app.widgets.sentence import Only, Sentence


class SensitivityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, SENSITIVITY, "Tornado and forest plots")
        describe(self.figure_choice, "Stratum", "The stratum whose typical subject is shown.")
        tip = "How far each parameter is moved, down and up."
        change = CellField(self.session, ("sensitivity",), "Change", tip, 3)
        session = self.session
        self._chosen = ""
        self._regimen = Choice("Regimen", "The regimen that the typical subject takes.")
        self._regimen.chosen.connect(self._choose_regimen)
        session.changed.connect(self._list_regimens)
        session.replaced.connect(lambda: self._choose_regimen(""))
        question = Sentence(
            session,
            "How",
            *measure_parts(session, self._arms),
            "on",
            self._regimen,
            "changes with",
            Only(lambda: covariate_names(session.project, session.model), ["each covariate, and with"]),
            "each parameter moved by ±",
            change,
            "%, in the typical subject",
            Only(lambda: self.figure_choice.count() > 1, ["with", self.figure_choice]),
            split_parts(session),
            ".",
        )
        self.arrange(question, self.table_buttons, body=scrolling(column(self.plot)))

    def _choose_regimen(self, name: str) -> None:
        self._chosen = name
        self.feed.change(regimen=name)

    def _list_regimens(self) -> None:
        if study := self.session.checked.study:
            names, answered = (
                [arm.name for arm in study.arms],
                self.feed.result.regimen if self.feed.result else "",
            )
            shown = next(each for each in (self._chosen, answered, study.reference.name) if each in names)
            self._regimen.show_value(shown, names)

    def _arms(self) -> list[Arm]:
        study = self.session.checked.study
        return [arm for arm in study.arms if arm.name == self._regimen.currentText()] if study else []

    def draw(self) -> None:
        self._list_regimens()

    def shown_sentence(self, answer: SensitivityAnswer) -> str:
        return answer.strata[self.figure_choice.currentIndex()].sentence
