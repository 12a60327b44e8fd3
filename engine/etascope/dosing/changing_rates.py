"""Infusions whose modelled rate follows the covariates while they run, as NONMEM's Rn does."""

from dataclasses import replace

import numpy as np

from etascope.core.arrays import Array, collapse, count_below, pad_ranges, pick
from etascope.dosing.doses import BAD_RATE_OR_DURATION, RATE_FOLLOWS_TIME, Doses, Lanes, stack
from etascope.dosing.events import MODELLED_RATE
from etascope.expressions.graph import TIME, UNDEFINED, Formula
from etascope.language.model import DOSE_AMOUNT, Model

_MOMENT = 1e-9  # The rate is read this far inside each end of a piece, as a fraction of its length.


def split_changing_infusions(model: Model, lanes: Lanes, doses: Doses) -> Doses:
    """Each such infusion as pieces of constant rate, which go on until the whole amount is in.

    Only the first piece has an amount, so that tad() and similar functions see one dose.
    """
    if not model.has_continuous_rates:
        return doses
    records, rates = lanes.records, Formula(each.rate or UNDEFINED for each in model.compartments)
    inputs = lanes.inputs.only(set(rates.symbols) - {DOSE_AMOUNT})
    running = (
        (records.events["RATE"][doses.row] == MODELLED_RATE) & (doses.entry < np.inf) & (doses.duration > 0)
    )
    if not running.any() or not (inputs.stepwise or TIME in rates.symbols):
        return doses
    row_times = lanes.times(pad_ranges(lanes.first, lanes.last))
    changes = stack(
        [lanes.times(lanes.rows_among(inputs.changes(records.episodes))), np.full((1, 1), np.inf)]
    )

    def rate_from(start: Array, time: Array) -> Array:
        """With the inputs that hold just after `start`."""
        before = lanes.first + np.maximum(count_below(row_times, start, inclusive=True) - 1, 0)
        values = inputs.at(before, lanes.following(before)) | {TIME: time, DOSE_AMOUNT: doses.amount}
        return np.select(
            [doses.compartment == index for index in range(len(rates.roots))], rates(values), np.nan
        )

    pieces, piece = [], doses
    while running.any():
        start = np.where(running, piece.entry, 0)
        rate = rate_from(start, start + _MOMENT * doses.duration)
        until = pick(changes, count_below(changes, start, inclusive=True))
        duration = np.minimum(piece.delivered / rate, until - start)
        problem = np.where(rate_from(start, start + (1 - _MOMENT) * duration) == rate, 0, RATE_FOLLOWS_TIME)
        problem = np.where((rate > 0) & (rate < np.inf), problem, BAD_RATE_OR_DURATION)
        left = np.where(
            running & (problem == 0) & (duration == until - start), piece.delivered - rate * duration, 0
        )
        pieces.append(
            replace(
                piece,
                delivered=piece.delivered - left,
                duration=np.where(running & (problem == 0), duration, piece.duration),
                problem=np.where(running, problem, piece.problem),
            )
        )
        running = left > 0
        piece = replace(
            doses,
            entry=np.where(running, until, np.inf),
            amount=np.zeros_like(left),
            delivered=left,
            transit=tuple(
                part for count, time, amount in doses.transits for part in (count, time, 0 * amount)
            ),
        )
        # Most infusions are over by now, and need no further pieces.
        going = np.flatnonzero(running.any(axis=1))
        doses, piece, running = doses.take(going), piece.take(going), running[going]
    return Doses.combine(pieces, stack).map(collapse)
