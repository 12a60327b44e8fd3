"""Units that a table's title or comments mention. Prose is never taken for a column's unit, only doubted."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from etascope.core.arrays import Array
from etascope.core.units import is_convertible, is_known_unit, is_unit
from etascope.dosing.doubts import MentionedUnit
from etascope.dosing.events import ITEMS
from etascope.dosing.table_units import is_concentration

_WORD = re.compile(r"(?<![^\W\d])[^\W\d_]+(?:(?: ?/ ?| per )[^\W\d_]+2?)*")
_SPELT_OUT = re.compile(
    r"(mcg|(micro|milli|nano|pico)?(gram|mole?)s?|[munp]g)((/| per )\w+)?"
    r"|mins|minutes|seconds|hours|days|lbs?|pounds|inches",
    re.IGNORECASE,
)
_NUMBER_BEFORE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)[ -]?$")
_SUBJECT_BEFORE = re.compile(r"(\w+)(?: (?:is|are|was|were))?(?: in | ?[(\[:=] ?)$", re.IGNORECASE)
_INTRODUCED = re.compile(r"(\bin |[(\[:=,;\t|] ?|\btimes?[ _])$", re.IGNORECASE)
_POUNDS = re.compile("lbs?|pounds", re.IGNORECASE)
_WEIGHT = re.compile("B?WG?T|BW|WEIGHT", re.IGNORECASE)
_MOST_READ = 2000  # Characters of a line.


def mentioned_units(
    remarks: Iterable[tuple[str, str]], columns: Mapping[str, Array], headings: Mapping[str, str]
) -> Iterator[MentionedUnit]:
    """Each unit in the remarks, which are a place and a text, with the columns that it could be meant for."""
    by_word = {word.casefold(): name for name, heading in headings.items() for word in (name, heading)}
    for place, text in remarks:
        for word in _WORD.finditer(text[:_MOST_READ]):
            unit, before, after = word[0], text[: word.start()], text[word.end() :]
            if not (is_unit(unit) or _SPELT_OUT.fullmatch(unit)) or not is_known_unit(unit):
                continue
            subject = _SUBJECT_BEFORE.search(before)
            named = by_word.get(subject[1].casefold(), "") if subject else ""
            if named and named not in ITEMS:
                names = [named]
            elif _POUNDS.fullmatch(unit):
                names = [name for name in columns if _WEIGHT.fullmatch(name)]
            else:
                names = [_item_for(unit, before, after, columns)]
            yield from (MentionedUnit(name, unit, place) for name in names if name in columns)


def _item_for(unit: str, before: str, after: str, columns: Mapping[str, Array]) -> str:
    """The item that a unit could be stated for. “14 days” and “Week 4” state none."""
    number = _NUMBER_BEFORE.search(before)
    if len(unit) == 1 and not (_INTRODUCED.search(before) and unit.islower()):
        return ""
    if is_concentration(unit):
        return "DV"
    if is_convertible(unit, "h"):
        is_stated = _INTRODUCED.search(before) or re.match(r" (since|after|post|from)", after)
        is_age = unit.lower().startswith("y")
        return "TIME" if is_stated and not (number or is_age or re.match(r" ?-?\d", after)) else ""
    is_amount = any(is_convertible(unit, each) for each in ("g", "mol", "IU", "g/kg", "g/m2"))
    if not is_amount or unit.lower().startswith("kg") or "AMT" not in columns:
        return ""
    # “500 ug” tells the unit only if that is the number in the table.
    return "AMT" if not number or np.any(columns["AMT"] == float(number[1])) else ""
