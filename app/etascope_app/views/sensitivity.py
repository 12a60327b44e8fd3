"""The Sensitivity page, which asks about the measure of the Exposure page."""

from etascope.analyses.sensitivity.analysis import SENSITIVITY, SensitivityAnswer
from etascope_app.views.question_parts import measure_parts, on_reference, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import column, describe, scrolling
from etascope_app.widgets.fields import CellField
from etascope_app.widgets.sentence import Only, Sentence


class SensitivityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, SENSITIVITY, "Tornado and forest plots")
        describe(self.figure_choice, "Stratum", "The stratum whose typical subject is shown.")
        tip = "How far each parameter is moved, down and up."
        change = CellField(self.session, ("sensitivity",), "Change", tip, 3)
        session = self.session
        question = Sentence(
            session,
            "How",
            *measure_parts(session, lambda: [study.reference] if (study := session.checked.study) else []),
            on_reference(session),
            "changes with each covariate, and with each parameter moved by ±",
            change,
            "%, in the typical subject",
            Only(lambda: self.figure_choice.count() > 1, ["with", self.figure_choice]),
            split_parts(session),
            ".",
        )
        self.arrange(question, self.table_buttons, body=scrolling(column(self.plot)))

    def shown_sentence(self, answer: SensitivityAnswer) -> str:
        return answer.strata[self.figure_choice.currentIndex()].sentence
