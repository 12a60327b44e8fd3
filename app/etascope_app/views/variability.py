"""The Variability page: who the subjects are."""

from etascope.analyses.variability.analysis import SUBJECTS, Gallery, gallery
from etascope_app.plots.histograms import Histograms
from etascope_app.plots.scatter import ScatterPlots, Scatters
from etascope_app.session import Session
from etascope_app.views.result_page import ResultPage
from etascope_app.widgets.basics import column, label, row, scrolling
from etascope_app.widgets.fields import Choice
from etascope_app.workers.worker import Worker


class GalleryView(ResultPage):
    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(session, worker, gallery)
        self.feed.arguments = (SUBJECTS[0],)
        subject = Choice("Show", "Click a point to select that subject in every view.", SUBJECTS)
        subject.chosen.connect(self._choose)
        self._remark = label(role="muted", wrap=True)
        self.histograms, self.scatters = (
            Histograms("Distributions", 3, detailed=True),
            ScatterPlots("Scatter plots"),
        )
        self.scatters.picked.connect(self.select)
        top = row(subject, self._remark, spacing=12)
        top.setStretch(1, 1)
        self.arrange([top], scrolling(column(self.histograms, self.scatters)))
        self.draw()

    def _choose(self, subject: str) -> None:
        self.feed.arguments = (subject,)
        self.feed.refresh()

    def draw(self) -> None:
        result: Gallery | None = self.feed.result
        self.histograms.setVisible(bool(result and result.spreads))
        self.scatters.setVisible(bool(result and result.scatters))
        self._remark.setText(result.remark if result else "")
        if result:
            self.histograms.footnote = self.scatters.footnote = " ".join([result.remark, *result.notes])
            self.histograms.draw(
                result.spreads, result.chosen, result.legend, dragging=self.session.is_dragging
            )
            self.scatters.show_result(
                Scatters(result.scatters, dict(enumerate(result.legend)), result.project.view.subject)
            )
