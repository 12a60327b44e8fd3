"""The Variability page: how the subjects differ."""

from etascope.analyses.variability.analysis import TOPICS, VARIABILITY
from etascope_app.views.question_parts import in_subjects, on_reference, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import column, scrolling
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.sentence import Sentence


class VariabilityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, VARIABILITY, "Distributions", exported="individual parameters")
        topic = Choice("Show", "Click a point to select that subject in every view.", TOPICS)
        topic.chosen.connect(lambda name: self.feed.change(topic=name))
        session = self.session
        question = Sentence(
            session, topic, in_subjects(session), on_reference(session), split_parts(session), "."
        )
        self.arrange(question, [self.export_button], body=scrolling(column(self.plot)))
