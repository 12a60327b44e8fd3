"""Edits of a project. Each is a pure function from one project to the next."""

import re
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum

from etascope.errors import EtascopeError
from etascope.language.builder import Structure, restructure, structure_of
from etascope.language.model import Model
from etascope.language.parameters import describe_parameters, set_parameter, variance_from_cv
from etascope.language.reader import parse_model
from etascope.language.variability_edits import set_correlation, set_variance
from etascope.numbers import parse_number
from etascope.project.document import (
    MAX_SEED,
    MAX_SUBJECTS,
    CovariateRow,
    DoseRow,
    Place,
    Project,
    Refusal,
    Regimen,
    Row,
    Shelved,
)
from etascope.project.dose_rows import INTRAVENOUS, ORAL, is_intravenous, routes, whole_number
from etascope.project.population_rows import FIXED, covariate_names
from etascope.project.problems import limited
from etascope.project.quantities import parse_quantity

_SAMPLING = "0.5, 1, 2, 4, 8, 12, 24"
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
    return project.having(("model",), change(parse_model(project.model)))


def withdraw(project: Project, names: tuple[str, ...]) -> Project:
    """Take back a refused entry."""
    return project.having(("refusals",), tuple(each for each in project.refusals if each.names != names))


def enter(project: Project, field: str, names: tuple[str, ...], text: str) -> Project:
    """Put a typed number into the model text. One that cannot go there is kept as a refusal."""
    project = withdraw(project, names)
    try:
        return edit_model(project, lambda model: _entered(model, field, names, text))
    except EtascopeError as error:
        refusal = Refusal(field=field, names=names, text=text, cause=str(error))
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
        refusal = Refusal(field="count", names=(field,), text=text, cause=str(error))
        return project.having(("refusals",), (*project.refusals, refusal))


def route_of(project: Project, structure: Structure) -> Route:
    if structure.oral:
        return Route.ORAL
    doses = [row for row in project.regimens[0].doses if row.amount.strip()]
    return Route.INFUSION if doses and doses[0].infusion.strip() else Route.BOLUS


def set_structure(project: Project, structure: Structure, route: Route | None = None) -> Project:
    """Rewrite the model's equations. With a route, the doses that took the old one take the new one."""
    model = parse_model(project.model)
    old, shelf = structure_of(model), {each.variable: each.model for each in project.shelf}
    if (
        old
        and structure.oral
        and not old.oral
        and (earlier := structure_of(parse_model(shelf.get("ka", project.model))))
    ):
        structure = replace(structure, lag=earlier.lag, bioavailability=earlier.bioavailability)
    returning = {name: parse_model(text) for name, text in shelf.items() if name in structure.variables()}
    shelf |= dict.fromkeys(set(old.variables() if old else ()) - set(structure.variables()), project.model)
    before = route_of(project, old) if old else None
    project = project.having(("model",), restructure(model, structure, returning))
    project = project.having(
        ("shelf",), tuple(Shelved(variable=name, model=text) for name, text in sorted(shelf.items()))
    )
    if route is None or route is before:
        return project

    def routed(row: DoseRow) -> DoseRow:
        into_vein, infused = is_intravenous(row.route), bool(row.infusion.strip())
        took_it = (
            not into_vein if before is Route.ORAL else before is None or infused == (before is Route.INFUSION)
        )
        infusion = (row.infusion.strip() or "1") if route is Route.INFUSION else ""
        changes = {"route": ORAL if route is Route.ORAL else INTRAVENOUS, "infusion": infusion}
        return row.model_copy(update=changes) if row.amount.strip() and took_it else row

    regimens = (each.having(("doses",), tuple(map(routed, each.doses))) for each in project.regimens)
    return project.having(("regimens",), tuple(regimens))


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
    missing = [name for name in model.covariates if name not in covariate_names(project, model)]
    rows = (
        CovariateRow(name=name, distribution=FIXED, value=model.metadata.get(f"typical.{name}", ""))
        for name in missing
    )
    return project.having(("population", "covariates"), (*project.population.covariates, *rows))


def project_for(text: str) -> Project:
    """A project around a model file, with one dose to start from. The text may have faults."""
    try:
        model = parse_model(text)
    except EtascopeError:
        return Project(
            model=text, regimens=(Regimen(doses=(DoseRow(time="0", amount="100"),)),), sampling=_SAMPLING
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
        regimens=(Regimen(doses=doses),),
        sampling=model.metadata.get("sampling", _SAMPLING),
        carry=model.carry,
    )
    return (
        add_missing_covariates(project)
        if any(key.startswith("typical.") for key in model.metadata)
        else project
    )
