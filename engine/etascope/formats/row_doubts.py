"""Rows that would count twice, or not at all."""

from collections.abc import Iterator, Mapping

import numpy as np

from etascope.arrays import Array
from etascope.dosing.doubts import Doubt, Matters, column_option
from etascope.dosing.events import Events, categorise, is_filled
from etascope.formats.column_roles import plain

ROW_NUMBERS = {
    "ROW",
    "ROWID",
    "ROWNUM",
    "LINE",
    "INDEX",
    "NUM",
    "REC",
    "RECORD",
    "RECSEQ",
    "ASEQ",
    "UNNAMED0",
}
ROW_NUMBERS |= {"PCSEQ", "EXSEQ", "NMSEQ"}

_LARGEST_SCORE = 10


def row_doubts(events: Events, written: Mapping[str, Array]) -> Iterator[Doubt]:
    """`written` has the columns as the table gave them, before missing items were filled in."""
    if "IPRED" not in written:  # A simulated data set holds just the rows that were simulated.
        yield from _doses_twice(events)
        yield from _samples_twice(events)
    intervals = events["II"] > 0
    if intervals.any() and not {"ADDL", "SS"} & written.keys():
        yield Doubt(
            "II",
            f"{events.place(intervals)}: II has no ADDL or SS to go with it, so the dose would be given "
            f"once. Add one of those columns, or leave II out with {column_option(events.heading('II'))}.",
        )
    if "DV" in written and not {"EVID", "MDV"} & written.keys():
        labels, codes = categorise(events["DV"])
        both = events.is_dose & np.array([bool(label.strip("0.,")) for label in labels])[codes]
        if both.any():
            yield Doubt(
                "",
                f"{events.place(both)}: this row has both a dose and a DV. Give the sample a row of its own, "
                "above or below the dose. If the DV is no observation, add a column EVID or MDV.",
                Matters.FOR_OBSERVED_VALUES,
            )


def same_moment(events: Events, chosen: Array) -> tuple[Array, Array]:
    """Pairs of the chosen rows that share their subject, time, compartment and output."""
    rows = np.flatnonzero(chosen)
    moment = np.cumsum(events.opens_subject | events.is_reset | (np.diff(events["TIME"], prepend=0) != 0))
    if np.diff(moment[rows]).all():
        return rows[:0], rows[:0]
    targets = (categorise(events[item])[1] for item in ("CMT", "DVID") if item in events.columns)
    return _equal_rows(rows, [moment, *targets])


def _equal_rows(rows: Array, columns: list[Array]) -> tuple[Array, Array]:
    keys = np.array([column[rows] for column in columns])
    order = np.lexsort(keys)
    same = np.flatnonzero(~np.diff(keys[:, order]).any(axis=0))
    return rows[order[same]], rows[order[same + 1]]


def _copies(events: Events, pairs: tuple[Array, Array]) -> tuple[Array, Array]:
    """Among the rows of these pairs, those that agree in every column but a row number."""
    rows = np.union1d(*pairs)
    if not len(rows):
        return pairs
    cells = [categorise(cells)[1] for name, cells in events.columns.items() if plain(name) not in ROW_NUMBERS]
    return _equal_rows(rows, [np.cumsum(events.opens_subject | events.is_reset), *cells])


def _twice(events: Events, first: Array, second: Array, what: str) -> str:
    at = np.argmin(events.lines[second])
    count = f" ({len(second):,} such rows)" if len(second) > 1 else ""
    return (
        f"{events.source} {events.lines[second[at]]}: this {what} is a duplicate of {events.source} "
        f"{events.lines[first[at]]}{count}, and would count twice. Delete one."
    )


def _doses_twice(events: Events) -> Iterator[Doubt]:
    """A steady state replaces the one before, so it may stand twice."""
    first, second = _copies(events, same_moment(events, (events["AMT"] > 0) & (events["SS"] != 1)))
    if len(first):
        yield Doubt("", f"{_twice(events, first, second, 'dose')} If both were given, write their sum.")


def _samples_twice(events: Events) -> Iterator[Doubt]:
    """Equal values are chance among counts or scores, and in a table where most replicates differ."""
    if "DV" not in events.columns:
        return
    values = events["DV"]
    pairs = same_moment(events, events.is_sample & is_filled(values))
    first, second = _copies(events, pairs)
    if not len(first) or 2 * len(first) < len(pairs[0]):
        return
    is_whole = values.dtype != object and not np.nansum(values % 1)
    if is_whole and (not events.is_dose.any() or np.nanmax(values) <= _LARGEST_SCORE):
        return
    advice = "If both were measured, number them in a column REPLICATE."
    yield Doubt("", f"{_twice(events, first, second, 'sample')} {advice}", Matters.FOR_OBSERVED_VALUES)
