"""Whether an output is the concentration of a drug, and not a response or a biomarker."""

import re

from etascope.expressions.calculus import is_affine
from etascope.expressions.graph import ZERO, Kind, substitute
from etascope.language.model import Model

_PER_VOLUME = re.compile(r"(?i).+/\s*[mdµμu]?l|[mµμunp]?M")


def is_drug_concentration(model: Model, output: int) -> bool:
    """It is zero before any dose, and has a concentration's unit or, with no unit, is linear in amounts."""
    name, prediction = model.outputs[output].name, model.outputs[output].prediction
    (before_dosing,) = substitute([prediction], {each.amount: each.initial for each in model.compartments})
    if before_dosing is not ZERO:
        return False
    unit = model.unit(name)
    return bool(_PER_VOLUME.fullmatch(unit)) if unit else is_affine([prediction], Kind.STATE)
