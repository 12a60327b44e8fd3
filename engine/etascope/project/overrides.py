"""What a regimen's overrides make of the model, the given values and the population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from etascope.language.model import Model
from etascope.language.parameters import describe_parameters
from etascope.population.design import Population
from etascope.project.regimen_rows import Override


@dataclass(frozen=True, eq=False)
class Scenario:
    """What a simulation is given, besides the doses."""

    model: Model
    values: Mapping[str, ArrayLike]
    population: Population


def overridden(scenario: Scenario, overrides: Sequence[Override]) -> Scenario:
    model, values, factors = scenario.model, dict(scenario.values), {}
    for override in overrides:
        if view := describe_parameters(model).get(override.name):
            base = np.vectorize(view.scale.natural)(values.get(view.name, model.parameters[view.name].value))
            natural = base * float(override.value) if override.relative else override.value
            view.check(float(np.max(natural)))
            values[view.name] = np.vectorize(view.scale.written)(natural)
        elif override.relative:
            factors[override.name] = float(override.value)
        else:
            values.setdefault(override.name, override.value)
    return Scenario(model, values, replace(scenario.population, factors=factors))
