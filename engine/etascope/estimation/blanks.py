"""Samples of 0 from before any drug can have arrived, or from after a washout.

The model predicts 0 there, so they say nothing about the kinetics. But an error that grows with the
prediction gives them no likelihood, or one that rises without end as its additive part goes to 0. Under any
other error they are ordinary observations.
"""

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing.records import Records
from etascope.dosing.rows import time_after_dose
from etascope.estimation.observations import Observations
from etascope.estimation.predictor import Cases, Predictor
from etascope.estimation.space import ParameterSpace
from etascope.expressions.graph import ZERO, Kind, substitute, symbols

_COLLAPSED = 1e-8  # Of the usual residual SD.
_WASHED_OUT = 1e-2  # Of the subject's highest prediction.


def blank_samples(space: ParameterSpace, predictor: Predictor, data: Observations) -> Array:
    """For each observation, whether it is such a sample and must be left out."""
    is_measured = data.is_uncensored_residual
    blank = np.zeros(len(data.rows), dtype=bool)
    if not (is_measured & (data.values == 0)).any():
        return blank
    prediction, sd, sd_without_drug = _near_the_start(space, predictor)
    is_empty = is_measured & _before_any_drug(space, predictor, data, (prediction == 0).all(axis=0))
    is_empty |= is_measured & _after_washout(predictor, data, np.abs(prediction).max(axis=0))
    for index, observation in enumerate(data.models):
        empty = is_empty & (data.output == index)
        others = ~is_empty & (data.output == index)
        if not empty.any():
            continue
        has_no_error = observation.is_log_scale or not sd_without_drug[:, empty].any()
        # The fit could drive the SD of these rows to 0: it is estimated, other rows have a larger one,
        # and every value in these rows is 0.
        can_vanish = (
            (sd_without_drug[0, empty] != sd_without_drug[1, empty]).any()
            and (sd[0, others] > sd_without_drug[0, empty].max()).any()
            and not data.values[empty].any()
        )
        if has_no_error or can_vanish:
            blank |= empty & (data.values == 0)
    return blank


def collapsed_zeros(predictor: Predictor, data: Observations, cases: Cases, modes: Array) -> Array:
    """The rows with a 0 on which a fit has let the error shrink to nothing, as within an estimated lag."""
    is_zero = data.is_uncensored_residual & (data.values == 0)
    if not is_zero.any() or is_zero.all():
        return np.empty(0, dtype=np.intp)
    sd = predictor(predictor.run.error_arguments[:1], cases, modes[None])[0][0]
    collapsed = np.zeros(len(sd), dtype=bool)
    for index in np.unique(data.output[~is_zero]):
        own = data.output == index
        collapsed |= own & is_zero & (sd < _COLLAPSED * np.median(sd[own & ~is_zero]))
    return np.asarray(data.rows[collapsed])


def _near_the_start(space: ParameterSpace, predictor: Predictor) -> list[Array]:
    """Predictions, their SDs, and the SDs with empty compartments.

    Each is for two sets of parameters, moved a little from the start so that none is 0 by chance.
    """
    run, subjects = predictor.run, np.flatnonzero(np.diff(predictor.bounds))
    generator = np.random.default_rng(0)
    x = space.start() + generator.uniform(0.001, 0.01, (2, len(space)))
    cases = Cases.crossing(subjects, space.parameters(x), space.factors(x), len(x))
    effects = np.broadcast_to(generator.uniform(0.01, 0.1, predictor.width), (1, len(cases), predictor.width))
    sd = run.error_arguments[0]
    (without_drug,) = substitute([sd], {each.amount: ZERO for each in space.model.compartments})
    return [
        each.reshape(len(x), -1) for each in predictor([run.prediction, sd, without_drug], cases, effects)
    ]


def _after_washout(predictor: Predictor, data: Observations, prediction: Array) -> Array:
    """Samples at least twice as long after a dose as any non-zero value, and predicted to be near 0."""
    events = predictor.run.events
    time, age = events["TIME"], time_after_dose(events)
    # A sample that is listed just below the next period's dose still belongs to the dose before.
    is_new_time = (np.diff(time, prepend=-np.inf) != 0) | (np.diff(events.owner, prepend=-1) != 0)
    earlier = np.maximum.accumulate(np.where(is_new_time, np.arange(len(time)), 0)) - 1
    is_predose = (age == 0) & (earlier >= events.bounds[events.owner])
    age = np.nan_to_num(np.where(is_predose, age[earlier] + time - time[earlier], age))[data.rows]
    longest = np.zeros(len(data.models))
    np.maximum.at(longest, data.output, np.where((data.values != 0) & (data.censored == 0), age, 0))
    series = events.owner[data.rows] * len(data.models) + data.output
    peaks = np.zeros(series.max() + 1)
    np.fmax.at(peaks, series, prediction)
    is_late = (age >= 2 * longest[data.output]) & (longest[data.output] > 0)
    return np.asarray(is_late & (prediction < _WASHED_OUT * peaks[series]))


def _before_any_drug(
    space: ParameterSpace, predictor: Predictor, data: Observations, is_zero: Array
) -> Array:
    """Samples before each output's first non-zero prediction since a reset, whatever the estimates."""
    records = predictor.run.problem.records
    episode = np.searchsorted(records.episodes, data.rows, side="right") - 1
    series = episode * len(data.models) + data.output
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
