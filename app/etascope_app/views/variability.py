"""The Variability page: how the subjects differ."""

from etascope.analyses.variability.analysis import TOPICS, VARIABILITY
from etascope_app.views.result_page import ResultPage
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import STRETCH, column, row, scrolling
from etascope_app.widgets.fields import Choice


class VariabilityPage(ResultPage):
    def __init__(self, services: ViewServices) -> None:
        super().__init__(services, VARIABILITY, "Distributions", exported="individual parameters")
        topic = Choice("Show", "Click a point to select that subject in every view.", TOPICS)
        topic.chosen.connect(lambda name: self.feed.change(topic=name))
        self.arrange([row(topic, STRETCH, self.export_button)], scrolling(column(self.plot)))
