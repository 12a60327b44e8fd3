"""The menus that choose the model's structure, and its compartment diagram."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QGridLayout

from etascope.figures.diagram import diagram_of
from etascope.language.builder.menus import structure_of
from etascope.language.builder.structures import Absorption, Elimination, Response, Structure, TargetBinding
from etascope.language.model import Model
from etascope.project.edits.model import Route, route_of, set_structure
from etascope.project.provenance import facts
from etascope_app.plots.diagram import DiagramView
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, button, chip, column, describe, label, row
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.section import Section

_COMPARTMENTS = ("One", "Two", "Three")
_DIAGRAM_COLUMNS = 3


class StructureSection(Section):
    def __init__(self, session: Session) -> None:
        switch = chip(
            "Diagram",
            "Diagram switch",
            "Draw the compartments and flows of the equations.",
            lambda _: self.refresh(),
        )
        super().__init__(session, "Structure", switch)
        self._switch, self.diagram = switch, DiagramView("Compartment diagram")
        self.diagram.hide()
        self.below(column(self.diagram))

    def refresh(self) -> None:
        super().refresh()
        model = self.session.model
        self.diagram.setVisible(self._switch.isChecked())
        if model and self._switch.isChecked():
            self.diagram.show_diagram(diagram_of(self.session.project, model, _DIAGRAM_COLUMNS))

    def shape(self, model: Model) -> Hashable:
        return bool(structure_of(model)), model.metadata.get("description"), *self._facts(model)

    def _facts(self, model: Model) -> list[str]:
        """A summary of the model. Units are left out, since each parameter shows its own."""
        return [f"{heading}: {text}" for heading, text in facts(model).items() if heading != "Units"]

    def build(self, model: Model, grid: QGridLayout) -> None:
        is_standard = structure_of(model) is not None
        otherwise = "" if is_standard else "These equations are your own. Change them in the model text."
        if about := "\n".join([model.metadata.get("description", otherwise), *self._facts(model)]).strip():
            grid.addWidget(label(about, "muted", wrap=True), 0, 0, 1, -1)
        if is_standard:
            self._build_menus(grid)
            return
        tip = "Replace the model text with a one-compartment oral model. Undo brings yours back."
        grid.addLayout(
            row(button("Start from a standard structure", self._start_over, tip=tip), STRETCH), 1, 0
        )

    def _build_menus(self, grid: QGridLayout) -> None:
        compartments = Choice(
            "Compartments", "The central compartment, and up to two peripheral ones.", _COMPARTMENTS
        )
        route = Choice("Route", "How the drug is given. This also sets the route of every dose.", Route)
        absorption = Choice(
            "Absorption",
            "First-order is in step with what is left; zero-order is constant; a transit chain starts "
            "late and smoothly.",
            Absorption,
        )
        elimination = Choice(
            "Elimination", "Michaelis–Menten elimination saturates at high concentrations.", Elimination
        )
        binding = Choice(
            "Target binding",
            "Target-mediated disposition (TMDD). Quasi-steady takes binding to be fast, and needs one "
            "constant less.",
            TargetBinding,
        )
        response = Choice(
            "Response", "What the concentration does to the body. It becomes an output.", Response
        )
        lag, share, metabolite = QCheckBox("Lag"), QCheckBox("F"), QCheckBox("Metabolite")
        describe(lag, "Lag", "A delay before absorption starts.")
        describe(share, "Bioavailability", "The share of an oral dose that is absorbed.")
        describe(
            metabolite,
            "Metabolite",
            "A share of the eliminated drug becomes a metabolite, which is measured too.",
        )
        compartments.chosen.connect(lambda text: self._change(compartments=_COMPARTMENTS.index(text) + 1))
        route.chosen.connect(lambda text: self._change(Route(text), oral=text == Route.ORAL))
        absorption.chosen.connect(lambda text: self._change(absorption=Absorption(text)))
        elimination.chosen.connect(lambda text: self._change(elimination=Elimination(text)))
        binding.chosen.connect(lambda text: self._change(binding=TargetBinding(text)))
        response.chosen.connect(lambda text: self._change(response=Response(text)))
        lag.clicked.connect(lambda: self._change(lag=lag.isChecked()))
        share.clicked.connect(lambda: self._change(bioavailability=share.isChecked()))
        metabolite.clicked.connect(lambda: self._change(metabolite=metabolite.isChecked()))
        beside = {compartments: [metabolite], route: [lag, share]}
        for index, choice in enumerate(
            (compartments, route, absorption, elimination, binding, response), start=1
        ):
            grid.addWidget(label(choice.accessibleName()), index, 0)
            line = row(choice, *beside.get(choice, ()))
            line.setStretch(0, 1)
            grid.addLayout(line, index, 1)
        grid.setColumnStretch(1, 1)

        def update(model: Model) -> None:
            structure = structure_of(model) or Structure()
            compartments.show_value(_COMPARTMENTS[structure.compartments - 1])
            route.show_value(route_of(self.session.project, structure))
            absorption.show_value(structure.absorption if structure.oral else "")
            elimination.show_value(structure.elimination)
            binding.show_value(structure.binding)
            response.show_value(structure.response)
            lag.setChecked(structure.lag)
            share.setChecked(structure.bioavailability)
            metabolite.setChecked(structure.metabolite)
            lag.setEnabled(structure.can_lag)
            share.setEnabled(structure.oral)
            absorption.setEnabled(structure.oral)

        self.updates.append(update)

    def _change(self, route: Route | None = None, **changes: Any) -> None:
        assert self.session.model
        structure = replace(structure_of(self.session.model) or Structure(), **changes)
        self.session.edit("change the structure", lambda project: set_structure(project, structure, route))
        self.refresh()  # If the edit was refused, this resets the menu to the model's structure.

    def _start_over(self) -> None:
        self._change(Route.ORAL)
