"""Doses that are missed, or not taken on time. A draw belongs to the subject and the dose's number."""

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing.clock import as_written
from etascope.dosing.regimen import Adherence
from etascope.population.distributions import Normal
from etascope.population.draws import uniform


def doses_taken(adherence: Adherence, doses: int, keys: Array, seed: int) -> Array:
    """Doses by subjects. Runs come from a two-state Markov chain that misses the given share."""
    shares = uniform(seed, "missed dose", keys[None], np.arange(doses)[:, None])
    missed = shares < adherence.missed
    if adherence.run_length and adherence.missed < 1:
        again = 1 - 1 / adherence.run_length
        anew = adherence.missed * (1 - again) / (1 - adherence.missed)
        for dose in range(1, doses):
            missed[dose] = shares[dose] < np.where(missed[dose - 1], again, anew)
    return ~missed


def actual_times(adherence: Adherence, planned: Array, visits: Array, keys: Array, seed: int) -> Array:
    """Distinct rising times by subjects. The first is on time, and none passes halfway to its neighbour.

    No dose passes a visit either, or a trough that is measured there would be a level after the dose.
    """
    fences = np.concatenate([[-np.inf], visits, [np.inf]])
    following = np.searchsorted(fences, planned, side="right")
    earliest, latest = fences[following - 1] - planned, fences[following] - planned
    times = np.tile(planned[:, None], len(keys))
    gaps = np.diff(planned)
    for dose, room in enumerate(np.minimum(gaps, np.append(gaps[1:], np.inf)[: len(gaps)]) / 2, start=1):
        error = Normal(0, adherence.timing_sd, max(-room, earliest[dose]), min(room, latest[dose]))
        times[dose] += error.quantile(uniform(seed, "dose time", keys, np.array(dose)))
    return as_written(times)
