"""Makes the editors and the views, and joins them to the session and the workers."""

from typing import Any

from PySide6.QtWidgets import QWidget

from etascope_app.editors.dosing import DosingPanel
from etascope_app.editors.model_page import model_page
from etascope_app.editors.model_text import ModelTextPanel
from etascope_app.editors.population import population_page
from etascope_app.editors.regimens import RegimenList
from etascope_app.editors.uncertainty import UncertaintyPage
from etascope_app.plots.drawing import DrawingPlot
from etascope_app.views.registry import VIEWS
from etascope_app.views.services import ViewServices
from etascope_app.views.subject import SubjectPage
from etascope_app.window.exports import Exports
from etascope_app.window.workspace import Workspace
from etascope_app.workers.fitter import Fitter
from etascope_app.workers.live_answer import LiveAnswer
from etascope_app.workers.worker import Worker


class Panels:
    def __init__(self, window: QWidget, live: LiveAnswer, fitter: Fitter, exports: Exports) -> None:
        session = live.session
        self.view_worker, self.attainment_worker = Worker(window), Worker(window, yields=True)
        self.pages: dict[str, Any] = {}  # Those of the views, by title.
        services = ViewServices(
            session,
            live,
            self.view_worker,
            fitter,
            exports.worker,
            exports.export_table,
            exports.export_dataset,
            self.pages.__getitem__,
        )
        self.pages.update({view.title: view.make(services) for view in VIEWS})
        for page in self.pages.values():
            exports.offer_plots(page, page.feed)
        self.regimens = RegimenList(session, self.attainment_worker)
        self.dosing, self.subject = DosingPanel(session, self.regimens), SubjectPage(live)
        side = {
            "Model": model_page(live),
            "Population": population_page(session),
            "Uncertainty": UncertaintyPage(session),
            "Model text": ModelTextPanel(live),
            "Subject": self.subject,
        }
        self.workspace = Workspace(window, side, self.pages, self.regimens, self.dosing)
        for page in self.pages.values():
            for plot in page.findChildren(DrawingPlot):
                plot.picked.connect(lambda: self.workspace.side.setCurrentWidget(self.subject))
