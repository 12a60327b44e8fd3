"""The Sensitivity page, which asks about the measure of the Exposure page."""

from etascope.analyses.sensitivity.analysis import SENSITIVITY, SensitivityAnswer
from etascope_app.views.exposure import measure_controls
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import STRETCH, column, describe, label, scrolling
from etascope_app.widgets.fields import CellField


class SensitivityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, SENSITIVITY, "Tornado and forest plots")
        describe(self.figure_choice, "Stratum", "The stratum whose typical subject is shown.")
        tip = "How far each parameter is moved, down and up."
        change = CellField(self.session, ("sensitivity",), "Change", tip, 3)
        more = label("Parameters ±"), change, label("%"), self.figure_choice, STRETCH, *self.table_buttons
        self.arrange([measure_controls(self.session, *more)], scrolling(column(self.plot)))

    def shown_sentence(self, answer: SensitivityAnswer) -> str:
        return answer.strata[self.figure_choice.currentIndex()].sentence
