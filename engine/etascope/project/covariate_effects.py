"""Adding a covariate's effect on a parameter, with a reference that suits the population."""

import re
from dataclasses import dataclass

import numpy as np

from etascope.dosing.events import as_text, categorise
from etascope.errors import EtascopeError
from etascope.language.covariate_edits import Form, add_covariate_effect, covariate_effects
from etascope.language.model import Model
from etascope.language.parameters import describe_parameters
from etascope.numbers import format_number, is_number, parse_number
from etascope.population.design import Population
from etascope.population.distributions import Categorical, Fixed, LogNormal, Normal, Uniform


@dataclass(frozen=True)
class Reference:
    """The value at which a covariate has no effect, and its categories if it has any."""

    value: str = ""
    categories: tuple[str, ...] = ()


def usual_reference(population: Population, covariate: str) -> Reference:
    """The centre to two digits, or the commonest category. An equation's result has none."""
    match source := population.covariates.get(covariate):
        case Categorical():
            return Reference(source.commonest, tuple(source.shares))
        case Fixed(value=float(centre)) | Normal(mean=centre):
            return _rounded(centre)
        case LogNormal():
            return _rounded(np.exp(source.of_logarithm.mean))
        case Uniform():
            return _rounded((source.low + source.high) / 2)
    if (cells := population.table.get(covariate)) is None:
        return Reference()
    labels, codes = categorise(cells)
    if cells.dtype == object or len(labels) <= 2:
        return Reference(as_text(labels[np.bincount(codes).argmax()]), tuple(labels))
    return _rounded(float(np.median(cells)))


def _rounded(centre: float) -> Reference:
    return Reference(format_number(centre, 2))


def with_effect(model: Model, title: str, covariate: str, form: Form, reference: Reference) -> str:
    """The model's text, with an effect on the parameter that has this title."""
    view = next(each for each in describe_parameters(model).values() if each.title == title)
    if any(
        each.variable == view.variable and covariate in re.findall(r"[\w.]+", each.text)
        for each in covariate_effects(model)
    ):
        raise EtascopeError(f"{covariate} already has an effect on {title}. Remove that one first.")
    value, categories = reference.value, reference.categories
    if not value or (categories and value not in categories):
        raise EtascopeError(f"Type a reference value of {covariate} first.")
    if categories and (form is Form.CATEGORICAL or not all(map(is_number, categories))):
        others = [each for each in categories if each != value]
        return add_covariate_effect(model, view.name, covariate, form, categories=others)
    return add_covariate_effect(model, view.name, covariate, form, parse_number(value))
