"""Edits of a project's model: its values, its structure, and the doses and covariates that depend on it."""

import re
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum

from etascope.core.errors import EtascopeError
from etascope.core.numbers import parse_number
from etascope.language.builder.menus import restructure, structure_of
from etascope.language.builder.structures import Absorption, Structure
from etascope.language.edits.variability import set_correlation, set_variance
from etascope.language.meaning.parameters import describe_parameters, set_parameter, variance_from_cv
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.project.document import (
    MAX_SEED,
    MAX_SUBJECTS,
    CovariateRow,
    DoseRow,
    EarlierModel,
    Project,
    RefusedEntry,
    RegimenEntry,
)
from etascope.project.edits.renamed_parameters import with_renamed_parameters
from etascope.project.part import Place, Row
from etascope.project.reading.dose_rows import INTRAVENOUS, ORAL, read_route, routes, whole_number
from etascope.project.reading.population_rows import FIXED, listed_covariates
from etascope.project.reading.problems import limited
from etascope.project.reading.quantities import parse_quantity

_SAMPLING = "0.5, 1, 2, 4, 8, 12, 24"
_MODELLED_DURATION = "Modelled duration"
_COUNTS: dict[str, tuple[Place, int, int]] = {
    "Subjects": (("subjects",), 1, MAX_SUBJECTS),
    "Seed": (("seed",), 0, MAX_SEED),
    "Subject": (("view", "subject"), 0, MAX_SUBJECTS),
}


class Route(StrEnum):
    ORAL = "Oral"
    BOLUS = "IV bolus"
    INFUSION = "IV infusion"


def edit_model(project: Project, change: Callable[[Model], str]) -> Project:
    old = parse_model(project.model)
    text = change(old)
    edited = project.having(("model",), text)
    # Only an edit that adds a statement can rename a parameter. Skipping the check keeps sliders fast.
    is_longer = text.count("<-") + text.count("~") > old.text.count("<-") + old.text.count("~")
    return with_renamed_parameters(edited, old, parse_model(text)) if is_longer else edited


def withdraw(project: Project, names: tuple[str, ...]) -> Project:
    """Take back a refused entry."""
    return project.having(("refusals",), tuple(each for each in project.refusals if each.names != names))


def enter(project: Project, field: str, names: tuple[str, ...], text: str) -> Project:
    """Put a typed number into the model text. One that cannot go there is kept as a refusal."""
    project = withdraw(project, names)
    try:
        return edit_model(project, lambda model: _entered(model, field, names, text))
    except EtascopeError as error:
        refusal = RefusedEntry(field=field, names=names, text=text, cause=str(error))
        return project.having(("refusals",), (*project.refusals, refusal))


def _entered(model: Model, field: str, names: tuple[str, ...], text: str) -> str:
    if field == "correlation":
        return set_correlation(model, names[0], names[1], parse_number(text) if text.strip() else 0)
    if field == "value":
        view = describe_parameters(model)[names[0]]
        if view.error_term == "prop" or (text.strip().endswith("%") and not view.unit):
            return set_parameter(model, view.name, parse_number(text.strip().removesuffix("%")) / 100)
        return set_parameter(model, view.name, parse_quantity(text, view.unit))
    value = parse_number(text.strip().removesuffix("%") if field == "cv" else text)
    if value < 0:
        raise EtascopeError("Variability cannot be negative.")
    if value > 1e100:
        raise EtascopeError(f"“{text.strip()}” is too large.")
    return set_variance(
        model, names[0], {"cv": variance_from_cv(value), "sd": value**2, "variance": value}[field]
    )


def enter_count(project: Project, field: str, text: str) -> Project:
    """The number of subjects, the seed or the selected subject. A wrong one is kept as a refusal."""
    place, least, most = _COUNTS[field]
    project = withdraw(project, (field,))
    try:
        digits = re.sub(r"(?<=\d)[, ](?=\d{3}\b)", "", text) if text.strip() or field != "Subject" else "0"
        return project.having(place, int(limited(whole_number, "It", least=least, most=most)(digits)))
    except EtascopeError as error:
        refusal = RefusedEntry(field="count", names=(field,), text=text, cause=str(error))
        return project.having(("refusals",), (*project.refusals, refusal))


def is_modelled(row: DoseRow) -> bool:
    return row.infusion.strip()[:1].isalpha()


def compartment_of(row: DoseRow, model: Model) -> str:
    """Where a row's dose goes; empty if the model has no such route."""
    try:
        index = read_route(row.route, model) if row.route.strip() else model.default_compartment
    except EtascopeError:
        return ""
    return model.compartment_names[index] if model.compartments else ""


def route_of(project: Project, structure: Structure) -> Route:
    if structure.oral:
        return Route.ORAL
    doses = [row for row in project.regimens[0].doses if row.amount.strip()]
    return Route.INFUSION if doses and doses[0].infusion.strip() else Route.BOLUS


def dose_cells(structure: Structure, route: Route) -> dict[str, str]:
    """The cells of the dosing table that give a dose by this route."""
    infusion = _MODELLED_DURATION if structure.has_duration else "1" if route is Route.INFUSION else ""
    return {"route": ORAL if structure.entry == "depot" else INTRAVENOUS, "infusion": infusion}


def set_structure(project: Project, structure: Structure, route: Route | None = None) -> Project:
    """Rewrite the model's equations. The doses that took the old route take the new one."""
    model = parse_model(project.model)
    old, shelf = structure_of(model), {each.variable: each.model for each in project.shelf}
    # On a return to oral dosing with no options chosen, restore the earlier absorption, lag and F.
    is_plain = structure == replace(
        structure, lag=False, bioavailability=False, absorption=Absorption.FIRST_ORDER
    )
    if old and structure.oral and not old.oral and is_plain and Route.ORAL in shelf:
        earlier = structure_of(parse_model(shelf[Route.ORAL])) or structure
        structure = replace(
            structure, lag=earlier.lag, bioavailability=earlier.bioavailability, absorption=earlier.absorption
        )
    returning = {name: parse_model(text) for name, text in shelf.items() if name in _parts(structure)}
    shelf |= dict.fromkeys(_parts(old) - _parts(structure) if old else (), project.model)
    before = route_of(project, old) if old else None
    route = route or (before if old and before and old.oral == structure.oral else None)
    route = route or (Route.ORAL if structure.oral else Route.BOLUS)
    cells = dose_cells(structure, route)
    is_same = old and before and dose_cells(old, before) == cells

    def routed(row: DoseRow) -> DoseRow:
        place = compartment_of(row, model)
        if old is None:
            used_old_route = True
        elif old.entry == "depot":
            used_old_route = place == "depot"
        elif old.oral:
            used_old_route = place == "central" and is_modelled(row)
        else:
            used_old_route = place == "central" and bool(row.infusion.strip()) == (before is Route.INFUSION)
        if row.amount.strip() and used_old_route and not is_same:
            keeps_length = route is Route.INFUSION and row.infusion.strip() and not is_modelled(row)
            return row.model_copy(update=cells | ({"infusion": row.infusion} if keeps_length else {}))
        # A compartment number or an empty route could mean another compartment in the new structure, so write
        # its name.
        moves = row.route.strip().isdecimal() or (not row.route.strip() and place != structure.entry)
        return row.having(("route",), place) if place and moves and not row.is_blank else row

    text = restructure(model, structure, returning)
    added = [name for name in structure.outputs() if not old or name not in old.outputs()]
    shown = added[-1] if added else project.view.output
    outputs = [each.name for each in parse_model(text).outputs]
    return project.model_copy(
        update={
            "model": text,
            "shelf": tuple(EarlierModel(variable=name, model=text) for name, text in sorted(shelf.items())),
            "regimens": tuple(
                each.having(("doses",), tuple(map(routed, each.doses))) for each in project.regimens
            ),
            "view": project.view
            if shown == project.view.output and (not shown or shown in outputs)
            else project.view.model_copy(
                update={"output": shown if shown in outputs else "", "output_unit": ""}
            ),
        }
    )


def _parts(structure: Structure) -> set[str]:
    """The names under which the old model is kept when a change of structure removes them."""
    return {*structure.variables(), *structure.outputs(), *([Route.ORAL.value] if structure.oral else [])}


def set_named(project: Project, place: Place, blank: Row, name: str, **cells: str) -> Project:
    """Change the row of a table that has this name, or add it."""
    rows = list(project.at(place))
    index = next((index for index, row in enumerate(rows) if row.name == name), len(rows))
    rows[index : index + 1] = [
        (rows[index] if index < len(rows) else blank).model_copy(update={"name": name, **cells})
    ]
    return project.having(place, tuple(rows))


def add_missing_covariates(project: Project) -> Project:
    """A row for each name that the model needs, with the typical value that its text suggests."""
    model = parse_model(project.model)
    missing = [name for name in model.covariates if name not in ("DV", *listed_covariates(project, model))]
    rows = (
        CovariateRow(
            name=name,
            distribution=FIXED,
            value=model.metadata.get(f"typical.{name}") or model.metadata.get(f"covariateDefault.{name}", ""),
        )
        for name in missing
    )
    return project.having(("population", "covariates"), (*project.population.covariates, *rows))


def project_for(text: str) -> Project:
    """A new project for this model text, with one starting dose. The text may have errors."""
    try:
        model = parse_model(text)
    except EtascopeError:
        return Project(
            model=text, regimens=(RegimenEntry(doses=(DoseRow(time="0", amount="100"),)),), sampling=_SAMPLING
        )
    usual = {
        key.removeprefix("regimen."): value
        for key, value in model.metadata.items()
        if key.removeprefix("regimen.") in DoseRow.model_fields and key.startswith("regimen.")
    }
    doses = tuple(
        DoseRow(**{"time": "0", "amount": "100", "route": route} | usual) for route in list(routes(model))[:1]
    )
    project = Project(
        model=text,
        regimens=(RegimenEntry(doses=doses),),
        sampling=model.metadata.get("sampling", _SAMPLING),
        carry=model.carry,
    )
    return (
        add_missing_covariates(project)
        if any(key.startswith("typical.") for key in model.metadata)
        else project
    )
