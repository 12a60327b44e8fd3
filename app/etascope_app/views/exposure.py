"""The Exposure page."""

from collections.abc import Sequence

from etascope.analyses.answer import Answer, TextTable
from etascope.analyses.exposure.analysis import EXPOSURE
from etascope.figures.drawing import Drawing
from etascope.project.reading.population_rows import covariate_names
from etascope_app import glossary
from etascope_app.views.question_parts import in_subjects, measure_parts, on_regimens, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.fields import CellChoice
from etascope_app.widgets.sentence import Only, Sentence
from etascope_app.widgets.table import brought_forward


class ExposurePage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, EXPOSURE, tips=glossary.EXPOSURE, exported="each subject's values")
        session = self.session
        against = CellChoice(
            session,
            ("exposure", "against"),
            "Plot against",
            "Boxes, or each subject against a covariate.",
            lambda: covariate_names(session.project, session.model),
            "boxes",
        )
        question = Sentence(
            session,
            *measure_parts(session),
            in_subjects(session),
            on_regimens(session),
            split_parts(session),
            Only(
                lambda: against.count() > 1,
                [", plotted", lambda: "against" if against.currentIndex() else "as", against],
            ),
            ".",
        )
        self.arrange(question, self.table_buttons)

    def shown_figure(self, answer: Answer) -> Drawing:
        return answer.figures[-1]

    def shown_cells(self, table: TextTable) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        return brought_forward(table, ("Ratio to",), "Regimen")
