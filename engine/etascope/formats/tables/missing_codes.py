"""Numbers such as -99 that stand for a missing value."""

from collections.abc import Collection

import numpy as np

from etascope.core.arrays import Array
from etascope.core.numbers import is_number, parse_number
from etascope.dosing.doubts import Doubt, Matters, column_option
from etascope.dosing.events import Events, as_text, categorise
from etascope.formats.tables.column_roles import ROLES

_CLEAR_CODES = (-99, -999, -9999, -99999, -99.9, -999.9, -99.99, -999.99)
_OTHER_CODES = (-1, -9, -88, -888, 999, 9999, 99999, 999.9)


def as_numbers(cells: Array) -> Array:
    """The cells as numbers, with NaN for text."""
    if cells.dtype != object:
        return cells
    labels, codes = categorise(cells)
    numbers = [parse_number(each) if is_number(each) and "," not in each else np.nan for each in labels]
    return np.asarray(np.array(numbers)[codes])


def coded_cells(values: Array) -> Array:
    """Whether each value is a common missing-value code and lies far from the column's other values."""
    is_code = np.isin(values, (*_CLEAR_CODES, *_OTHER_CODES))
    if not is_code.any():
        return is_code
    others = np.unique(values[~is_code & ~np.isnan(values)])
    codes = [code for code in np.unique(values[is_code]).tolist() if _lies_apart(code, others)]
    return np.isin(values, codes)


def _lies_apart(code: float, others: Array) -> bool:
    if code in _CLEAR_CODES:
        return not (np.abs(others - code) < -code / 10).any()
    if len(others) < 3:
        return False
    if code > 0:
        return bool(others.max() < code / 3)
    is_scale = others.min() <= 1 and not (others % 1).any()  # Such as -1, 0, 1, 2, 3.
    return bool(others.min() >= 0 and not (code == -1 and is_scale))


def code_message(place: str, heading: str, code: float) -> str:
    return (
        f"{place}: {heading} is {as_text(code)}, which looks like a code for a missing value. Leave such "
        f"cells empty. If it is a true value, say so with {column_option(heading, heading)}."
    )


def without_missing_codes(events: Events, confirmed: Collection[str]) -> Events:
    """Read a DV of -99 as missing. In a covariate the model may test for the code, so the user is asked."""
    for name in events.columns:
        if name in confirmed or (name in ROLES and name not in ("DV", "TIME")):
            continue
        values = as_numbers(events[name])
        if name == "DV":
            values = np.where(events.is_sample, values, np.nan)
        coded = coded_cells(values)
        if name == "TIME":  # An hour or so before the dose is a usual time.
            coded &= np.isin(values, _CLEAR_CODES)
        if not coded.any():
            continue
        code = float(values[coded][0])
        is_far = not (values[~coded] < values[coded].max() / 4).any()
        if name == "DV" and is_far and np.isin(values[coded], _CLEAR_CODES).all():
            blank = "" if events["DV"].dtype == object else np.nan
            events = events.having(DV=np.where(coded, blank, events["DV"]))
            events = events.noting(f"A DV of {as_text(code)} is read as missing: {coded.sum():,} rows.")
        else:
            by_name = {"TIME": Matters.ALWAYS, "DV": Matters.FOR_OBSERVED_VALUES}
            message = code_message(events.place(values == code), events.heading(name), code)
            events = events.doubting(Doubt(name, message, by_name.get(name, Matters.FOR_A_COVARIATE)))
    return events
