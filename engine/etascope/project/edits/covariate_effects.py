"""Adding a covariate's effect on a parameter, with a reference that does not depend on who is simulated.

The parameter's value is that of a subject at the reference. A reference taken from the population would
give an adult's clearance to whichever children happen to be listed.
"""

import re
from dataclasses import dataclass

from etascope.core.errors import EtascopeError
from etascope.core.numbers import is_number, parse_number
from etascope.dosing.events import as_text, categorise
from etascope.language.edits.covariates import EffectForm, add_covariate_effect, covariate_effects
from etascope.language.meaning.individual import effect_titles
from etascope.language.meaning.parameters import describe_parameters
from etascope.language.model import Model
from etascope.population.derived import Derived
from etascope.population.design import Population
from etascope.population.distributions import Categorical, Fixed

# A standard adult, by the names that the covariate usually has, and by the equation that calculates it.
_CONVENTIONS = (
    ("70", ("WT", "BW", "WGT", "WEIGHT", "BWT", "TBW", "WTKG")),
    ("170", ("HT", "HGT", "HEIGHT")),
    ("40", ("AGE",)),
    ("25", ("BMI",)),
    ("1.73", ("BSA",)),
    ("56", ("FFM", "LBM", "LBW", "FAT-FREE MASS")),
    ("100", ("CRCL", "CLCR", "GFR", "EGFR", "COCKCROFT-GAULT")),
)
_HALF_MATURE = {"PMA": "47.7"}  # The postmenstrual age in weeks at which GFR is half mature.


@dataclass(frozen=True)
class CovariateReference:
    """The covariate value at which a parameter has its typical value, and the covariate's categories."""

    value: str = ""
    categories: tuple[str, ...] = ()


def usual_reference(
    model: Model, population: Population, covariate: str, form: EffectForm
) -> CovariateReference:
    """The reference that the model already uses, or else the conventional one. It may be empty."""
    categories = _categories(population, covariate)
    if form is EffectForm.MATURATION:
        return CovariateReference(_HALF_MATURE.get(covariate.upper(), ""), categories)
    stated = _in_model(model, covariate)
    if categories:
        return CovariateReference(stated if stated in categories else categories[0], categories)
    return CovariateReference(stated or _conventional(population, covariate))


def _categories(population: Population, covariate: str) -> tuple[str, ...]:
    """A covariate's categories, sorted, so that their frequencies do not decide the default reference."""
    source, cells = population.covariates.get(covariate), population.table.get(covariate)
    labels = list(source.shares) if isinstance(source, Categorical) else []
    if cells is not None:
        found = [as_text(label) for label in categorise(cells)[0]]
        labels = found if cells.dtype == object or set(found) <= {"0", "1", "2"} else []
    are_numbers = all(map(is_number, labels))
    return tuple(sorted(labels, key=parse_number) if are_numbers else sorted(labels, key=str.casefold))


def _in_model(model: Model, covariate: str) -> str:
    centred = re.compile(rf"\({re.escape(covariate)} *[/-] *(\d+\.?\d*)\)")
    written = (found[1] for each in covariate_effects(model) if (found := centred.search(each.text)))
    stated = model.metadata.get(f"typical.{covariate}") or model.metadata.get(f"covariateDefault.{covariate}")
    return next(written, stated or "")


def _conventional(population: Population, covariate: str) -> str:
    source = population.covariates.get(covariate)
    name = source.equation.split(" (")[0] if isinstance(source, Derived) else covariate
    usual = next((value for value, names in _CONVENTIONS if name.upper() in names), "")
    is_switch = isinstance(source, Fixed) and source.value in (0, 1)
    return usual or ("0" if is_switch else "")


def with_effect(
    model: Model, title: str, covariate: str, form: EffectForm, reference: CovariateReference
) -> str:
    """The model's text, with an effect on the parameter that has this title."""
    name = next(name for name, each in effect_titles(model).items() if each == title)
    variable = describe_parameters(model)[name].variable
    if any(
        each.variable in (title, variable) and covariate in re.findall(r"[\w.]+", each.text)
        for each in covariate_effects(model)
    ):
        raise EtascopeError(f"{covariate} already has an effect on {title}. Remove that one first.")
    value, categories = reference.value, reference.categories
    is_categorical = form is EffectForm.CATEGORICAL or not all(map(is_number, categories))
    if not value or (categories and is_categorical and value not in categories):
        where = (
            f"{title} is half mature" if form is EffectForm.MATURATION else f"{title} has its present value"
        )
        raise EtascopeError(f"Type the value of {covariate} at which {where}.")
    if categories and is_categorical:
        others = [each for each in categories if each != value]
        return add_covariate_effect(model, name, covariate, form, categories=others)
    return add_covariate_effect(model, name, covariate, form, parse_number(value))
