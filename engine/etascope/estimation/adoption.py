"""A fit as the simulation takes it: model text with the estimates, and their uncertainty."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from etascope.errors import EtascopeError
from etascope.estimation.results import Result
from etascope.estimation.space import covariance_names
from etascope.language.model import Model
from etascope.language.parameters import describe_parameters, set_parameter
from etascope.language.reader import parse_model
from etascope.language.variability_edits import set_correlation, set_variance
from etascope.population.uncertainty import Covariance, DrawTable

Source = Literal["covariance", "bootstrap", "posterior"]


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def fitted_model(result: Result) -> Model:
    """The model with the estimates in its text, to six digits."""
    return _with_values(parse_model(result.model), {name: result.values[name] for name in result.estimated})


def _with_values(model: Model, values: Mapping[str, float]) -> Model:
    views, blocks = describe_parameters(model), model.blocks
    for name, value in values.items():
        if view := views.get(name):
            natural = view.scale.natural(value)
            kept = _rounded(natural) if view.lower < _rounded(natural) < view.upper else natural
            model = parse_model(set_parameter(model, name, kept))
        elif ":" not in name:
            model = parse_model(set_variance(model, name, _rounded(value)))
    for name in (name for block in blocks for name in covariance_names(block) if name in values):
        first, second = name.split(":")
        spread = math.sqrt(values[first] * values[second])
        correlation = float(np.clip(values[name] / spread, -1, 1)) if spread else 0.0
        model = parse_model(set_correlation(model, first, second, correlation))
    return model


def sources(result: Result) -> list[Source]:
    """The kinds of uncertainty that this fit has."""
    present: dict[Source, object] = {
        "covariance": result.errors,
        "bootstrap": result.bootstrap and result.bootstrap.rows,
        "posterior": result.posterior,
    }
    return [source for source, found in present.items() if found]


def uncertainty_of(result: Result, source: Source = "covariance") -> Covariance | DrawTable:
    if source not in sources(result):
        raise EtascopeError(f"This fit has no {'standard errors' if source == 'covariance' else source}.")
    if source == "covariance":
        return Covariance(list(result.errors), np.array(result.covariance))
    sample = result.bootstrap if source == "bootstrap" else result.posterior
    assert sample
    return DrawTable({name: sample.column(name) for name in sample.names})
