"""Edits of a project. Each is a pure function from one project to the next."""

from collections.abc import Callable
from enum import StrEnum

from etascope.errors import EtascopeError
from etascope.language.builder import Structure, restructure
from etascope.language.model import Model
from etascope.language.parameters import describe_parameters, set_parameter, variance_from_cv
from etascope.language.reader import parse_model
from etascope.language.variability_edits import set_correlation, set_variance
from etascope.numbers import parse_number
from etascope.project.document import CovariateRow, DoseRow, Project, Refusal, Regimen
from etascope.project.dose_rows import INTRAVENOUS, ORAL, routes
from etascope.project.quantities import parse_quantity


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


def route_of(project: Project, structure: Structure) -> Route:
    if structure.oral:
        return Route.ORAL
    infused = any(row.infusion.strip() for regimen in project.regimens for row in regimen.doses)
    return Route.INFUSION if infused else Route.BOLUS


def set_structure(project: Project, structure: Structure, route: Route | None = None) -> Project:
    """Rewrite the model's equations. With a route, every dose takes it."""
    project = edit_model(project, lambda model: restructure(model, structure))
    if route is None:
        return project

    def routed(row: DoseRow) -> DoseRow:
        infusion = (row.infusion.strip() or "1") if route is Route.INFUSION else ""
        changes = {"route": ORAL if route is Route.ORAL else INTRAVENOUS, "infusion": infusion}
        return row.model_copy(update=changes) if row.amount.strip() else row

    regimens = (each.having(("doses",), tuple(map(routed, each.doses))) for each in project.regimens)
    return project.having(("regimens",), tuple(regimens))


def set_covariate(project: Project, name: str, value: str) -> Project:
    others = tuple(row for row in project.covariates if row.name != name)
    return project.having(("covariates",), (*others, CovariateRow(name=name, value=value)))


def project_for(text: str) -> Project:
    """A project around a model file, with one dose to start from. The text may have faults."""
    try:
        offered = list(routes(parse_model(text)))
    except EtascopeError:
        offered = [""]
    doses = tuple(DoseRow(time="0", amount="100", route=route) for route in offered[:1])
    return Project(model=text, regimens=(Regimen(doses=doses),), sampling="0.5, 1, 2, 4, 8, 12, 24")
