"""Samples of 0 from before any drug can have arrived.

The model predicts exactly 0 there, whatever its values, so they say nothing about the kinetics. But an
error that grows with the prediction gives them no likelihood, or one that rises without end as its additive
part goes to 0. Under any other error they are ordinary observations.
"""

import numpy as np

from etascope.arrays import Array
from etascope.dosing.records import Records
from etascope.estimation.observations import GAUSSIAN, Observations
from etascope.estimation.predictor import Cases, Predictor
from etascope.estimation.space import Space
from etascope.language.graph import Kind, symbols
from etascope.language.model import Family


def blank_samples(space: Space, predictor: Predictor, data: Observations) -> Array:
    """For each observation, whether it is such a sample and must be left out."""
    is_measured = data.of_family(*GAUSSIAN) & (data.censored == 0)
    blank = np.zeros(len(data.rows), dtype=bool)
    if not (is_measured & (data.values == 0)).any():
        return blank
    prediction, sd = _near_the_start(space, predictor)
    is_empty = is_measured & _before_any_drug(space, predictor, data, (prediction == 0).all(axis=0))
    for index, family in enumerate(data.families):
        empty = is_empty & (data.output == index)
        others = ~is_empty & (data.output == index)
        if not empty.any():
            continue
        has_no_error = family is Family.LOG_NORMAL or not sd[:, empty].any()
        # The SD of these rows is estimated, can fall while that of others stays, and only zeros inform it.
        can_vanish = (
            (sd[0, empty] != sd[1, empty]).any()
            and (sd[0, others] > sd[0, empty].max()).any()
            and not data.values[empty].any()
        )
        if has_no_error or can_vanish:
            blank |= empty & (data.values == 0)
    return blank


def _near_the_start(space: Space, predictor: Predictor) -> tuple[Array, Array]:
    """Predictions and SDs under two sets of values, in which nothing that is estimated is 0 by chance."""
    run, subjects = predictor.run, np.flatnonzero(np.diff(predictor.bounds))
    generator = np.random.default_rng(0)
    x = space.start() + generator.uniform(0.001, 0.01, (2, len(space)))
    cases = Cases.crossing(subjects, space.parameters(x), space.factors(x), len(x))
    effects = np.broadcast_to(generator.uniform(0.01, 0.1, predictor.width), (1, len(cases), predictor.width))
    prediction, sd = predictor([run.prediction, run.error_arguments[0]], cases, effects)
    return prediction.reshape(len(x), -1), sd.reshape(len(x), -1)


def _before_any_drug(space: Space, predictor: Predictor, data: Observations, is_zero: Array) -> Array:
    """The zero predictions with which each output starts after a reset, and that no estimate can change."""
    records = predictor.run.problem.records
    episode = np.searchsorted(records.episodes, data.rows, side="right") - 1
    series = episode * len(data.families) + data.output
    first_above = np.full(series.max() + 1, np.inf)
    np.minimum.at(first_above, series[~is_zero], data.rows[~is_zero])
    leading: Array = data.rows < first_above[series]
    lags = symbols([each.lag for each in space.model.compartments], Kind.PARAMETER | Kind.EFFECT)
    if any(each.is_a(Kind.EFFECT) or each.name in space.names for each in lags):
        # A zero after the dose is evidence about the lag.
        leading &= records.time[data.rows] <= _first_dose_times(records)[episode]
    return leading


def _first_dose_times(records: Records) -> Array:
    return np.minimum.reduceat(np.where(records.events.is_dose, records.time, np.inf), records.episodes[:-1])
