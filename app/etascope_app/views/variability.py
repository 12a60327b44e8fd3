"""The Variability page: how the subjects differ."""

from functools import partial

from etascope.analyses.variability.analysis import DRAWS, TOPICS, VARIABILITY
from etascope_app.views.question_parts import in_subjects, on_reference, split_parts
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import column, scrolling
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.sentence import Only, Sentence


class VariabilityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, VARIABILITY, "Distributions", exported="individual parameters")
        topic = Choice("Show", "Click a point to select that subject in every view.", TOPICS)
        topic.chosen.connect(lambda name: self.feed.change(topic=name))
        session = self.session
        of_subjects = [in_subjects(session), on_reference(session), split_parts(session)]
        question = Sentence(session, topic, Only(lambda: topic.currentText() != DRAWS, of_subjects), ".")
        session.changed.connect(partial(self._offer_topics, topic))
        self.arrange(question, [self.export_button], body=scrolling(column(self.plot)))

    def _offer_topics(self, topic: Choice) -> None:
        """The draws of uncertain parameters are offered only where there are some."""
        is_uncertain = self.session.project.uncertainty.method != "None"
        topic.offer([each for each in TOPICS if is_uncertain or each != DRAWS])
        self.feed.change(topic=topic.currentText())
