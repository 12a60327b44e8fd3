"""The menus that choose the model's structure, and its compartment diagram."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QGridLayout

from etascope.figures.diagram import diagram_of
from etascope.language.builder.menus import check_structure, structure_of
from etascope.language.builder.structures import Absorption, Elimination, Response, Structure, TargetBinding
from etascope.language.model import Model
from etascope.project.edits.model import Route, route_of, set_structure
from etascope_app.plots.diagram import DiagramView
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, button, chip, describe, label, row
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.section import Section, is_standard
from etascope_app.widgets.tried_choice import TriedChoice, why_not

_COMPARTMENTS = ("One", "Two", "Three")
_DIAGRAM_COLUMNS = 3


class StructureSection(Section):
    def __init__(self, session: Session) -> None:
        switch = chip(
            "Diagram",
            "Diagram switch",
            "Draw the compartments and flows of the equations.",
            lambda _: self._draw(),
        )
        super().__init__(session, "Structure", switch)
        self._switch, self.diagram = switch, DiagramView("Compartment diagram")
        self.diagram.hide()
        self.body.addWidget(self.diagram)
        self.toggled.connect(self._draw)
        session.changed.connect(self._draw)

    def _draw(self) -> None:
        model, is_wanted = self.session.model, self._switch.isChecked() and self.is_open
        self.diagram.setVisible(is_wanted)
        if model and is_wanted:
            self.diagram.show_diagram(diagram_of(self.session.project, model, _DIAGRAM_COLUMNS))

    def shape(self, model: Model) -> Hashable:
        return "menus" if is_standard(model) else "own equations"

    def starts_open(self, model: Model) -> bool:
        return is_standard(model)

    def summary(self, model: Model) -> str:
        if structure := structure_of(model):
            count = structure.compartments
            route = route_of(self.session.project, structure).replace("Oral", "oral")
            return f"{count} compartment{'s' * (count > 1)}, {route}"
        return "diagram of the equations"

    def build(self, model: Model, grid: QGridLayout) -> None:
        self._switch.setChecked(not is_standard(model))  # Without menus, the diagram is what there is to see.
        if is_standard(model):
            self._build_menus(grid)
            return
        grid.addWidget(label("These equations are changed in the model text.", "muted", wrap=True), 0, 0)
        tip = "Replace the model text with a one-compartment oral model. Undo brings yours back."
        grid.addLayout(
            row(button("Start from a standard structure", self._use_standard, tip=tip), STRETCH), 1, 0
        )

    def _menu(
        self, name: str, tip: str, options: Iterable[str], changes: Callable[[str], dict[str, Any]]
    ) -> Choice:
        menu = TriedChoice(name, tip, options, lambda text: self._check(**changes(text)))
        menu.chosen.connect(
            lambda text: self._change(Route(text) if options is Route else None, **changes(text))
        )
        return menu

    def _check(self, **changes: Any) -> None:
        assert self.session.model
        check_structure(
            self.session.model, replace(structure_of(self.session.model) or Structure(), **changes)
        )

    def _build_menus(self, grid: QGridLayout) -> None:
        compartments = self._menu(
            "Compartments",
            "The central compartment, and up to two peripheral ones.",
            _COMPARTMENTS,
            lambda text: {"compartments": _COMPARTMENTS.index(text) + 1},
        )
        route = self._menu(
            "Route",
            "How the drug is given. This also sets the route of every dose.",
            Route,
            lambda text: {"oral": text == Route.ORAL},
        )
        absorption = self._menu(
            "Absorption",
            "First-order is in step with what is left; zero-order is constant; a transit chain starts "
            "late and smoothly.",
            Absorption,
            lambda text: {"absorption": Absorption(text)},
        )
        elimination = self._menu(
            "Elimination",
            "Michaelis–Menten elimination saturates at high concentrations.",
            Elimination,
            lambda text: {"elimination": Elimination(text)},
        )
        binding = self._menu(
            "Target binding",
            "Target-mediated disposition (TMDD). Quasi-steady takes binding to be fast, and needs one "
            "constant less.",
            TargetBinding,
            lambda text: {"binding": TargetBinding(text)},
        )
        response = self._menu(
            "Response",
            "What the concentration does to the body. It becomes an output.",
            Response,
            lambda text: {"response": Response(text)},
        )
        lag, share, metabolite = QCheckBox("Lag"), QCheckBox("F"), QCheckBox("Metabolite")
        describe(lag, "Lag", "A delay before absorption starts.")
        describe(share, "Bioavailability", "The share of an oral dose that is absorbed.")
        describe(
            metabolite,
            "Metabolite",
            "A share of the eliminated drug becomes a metabolite, which is measured too.",
        )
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
            if not self.session.is_dragging:
                metabolite.setEnabled(not why_not(lambda: self._check(metabolite=not structure.metabolite)))
            lag.setEnabled(structure.can_lag)
            share.setEnabled(structure.oral)
            absorption.setEnabled(structure.oral)

        self.updates.append(update)

    def _change(self, route: Route | None = None, **changes: Any) -> None:
        assert self.session.model
        structure = replace(structure_of(self.session.model) or Structure(), **changes)
        self.session.edit("change the structure", lambda project: set_structure(project, structure, route))
        self.refresh()  # If the edit was refused, this resets the menu to the model's structure.

    def _use_standard(self) -> None:
        self._change(Route.ORAL)
