"""Choosing the model's structure."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QGridLayout

from etascope.language.builder import Elimination, Structure, structure_of
from etascope.language.model import Model
from etascope.project.edits import Route, route_of, set_structure
from etascope_app.state.session import Session
from etascope_app.widgets.basics import STRETCH, button, describe, label, row
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.section import Section

_COMPARTMENTS = ("One", "Two", "Three")


class StructureSection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Structure")

    def shape(self, model: Model) -> Hashable:
        return "standard" if structure_of(model) else ("own", *model.metadata.values())

    def build(self, model: Model, grid: QGridLayout) -> None:
        if not structure_of(model):
            about = model.metadata.get(
                "description", "These equations are your own. Change them in the model text."
            )
            source = ". ".join(model.metadata[key] for key in ("reference", "note") if key in model.metadata)
            grid.addWidget(label(f"{about} {source}".strip(), "muted", wrap=True), 0, 0)
            tip = "Replace the model text with a one-compartment oral model. Undo brings yours back."
            grid.addLayout(
                row(button("Start from a standard structure", self._start_over, tip=tip), STRETCH), 1, 0
            )
            return
        compartments = Choice(
            "Compartments", "The central compartment, and up to two peripheral ones.", _COMPARTMENTS
        )
        route = Choice("Route", "How the drug is given. This also sets the route of every dose.", Route)
        elimination = Choice(
            "Elimination", "Michaelis–Menten elimination saturates at high concentrations.", Elimination
        )
        lag, share = QCheckBox("Lag"), QCheckBox("F")
        describe(lag, "Lag", "A delay before absorption starts.")
        describe(share, "Bioavailability", "The share of an oral dose that is absorbed.")
        compartments.chosen.connect(lambda text: self._change(compartments=_COMPARTMENTS.index(text) + 1))
        route.chosen.connect(lambda text: self._change(Route(text), oral=text == Route.ORAL))
        elimination.chosen.connect(lambda text: self._change(elimination=Elimination(text)))
        lag.clicked.connect(lambda: self._change(lag=lag.isChecked()))
        share.clicked.connect(lambda: self._change(bioavailability=share.isChecked()))
        for index, choice in enumerate((compartments, route, elimination)):
            grid.addWidget(label(choice.accessibleName()), index, 0)
            grid.addWidget(choice, index, 1, 1, 1 if choice is route else 3)
        grid.addWidget(lag, 1, 2)
        grid.addWidget(share, 1, 3)
        grid.setColumnStretch(1, 1)

        def update(model: Model) -> None:
            structure = structure_of(model) or Structure()
            compartments.show_value(_COMPARTMENTS[structure.compartments - 1])
            route.show_value(route_of(self.session.project, structure))
            elimination.show_value(structure.elimination)
            for box, checked in ((lag, structure.lag), (share, structure.bioavailability)):
                box.setChecked(checked)
                box.setEnabled(structure.oral)

        self.updates.append(update)

    def _change(self, route: Route | None = None, **changes: Any) -> None:
        assert self.session.model
        structure = replace(structure_of(self.session.model) or Structure(), **changes)
        self.session.edit("change the structure", lambda project: set_structure(project, structure, route))

    def _start_over(self) -> None:
        self._change(Route.ORAL)
