"""The Variability page: who the subjects are."""

from etascope.analyses.variability.analysis import TOPICS, VARIABILITY, VariabilityAnswer
from etascope_app.plots.histograms import Histograms
from etascope_app.plots.scatter import ScatterPlots, Scatters
from etascope_app.session import Session
from etascope_app.views.result_page import ResultPage
from etascope_app.widgets.basics import STRETCH, column, row, scrolling
from etascope_app.widgets.fields import Choice
from etascope_app.workers.worker import Worker


class GalleryView(ResultPage):
    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(session, worker, VARIABILITY)
        subject = Choice("Show", "Click a point to select that subject in every view.", TOPICS)
        subject.chosen.connect(lambda topic: self.feed.change(topic=topic))
        self.histograms, self.scatters = (
            Histograms("Distributions", 3, detailed=True),
            ScatterPlots("Scatter plots"),
        )
        self.scatters.picked.connect(self.select)
        self.arrange([row(subject, STRETCH)], scrolling(column(self.histograms, self.scatters)))
        self.draw()

    def draw(self) -> None:
        result: VariabilityAnswer | None = self.feed.result
        self.histograms.setVisible(bool(result and result.spreads))
        self.scatters.setVisible(bool(result and result.scatters))
        if result:
            self.histograms.draw(
                result.spreads, result.chosen, result.legend, dragging=self.session.is_dragging
            )
            self.scatters.show_result(
                Scatters(result.scatters, dict(enumerate(result.legend)), result.subject)
            )
