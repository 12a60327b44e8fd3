"""The one system of units, for tables, typed quantities and display.

Pint takes a third of a second to load, so it is asked only when two spellings differ.
"""

import re
import unicodedata
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from etascope.core.errors import EtascopeError

if TYPE_CHECKING:
    from pint import UnitRegistry

_PREFIXES = (
    "femto- = 1e-15 = f-",
    "pico- = 1e-12 = p-",
    "nano- = 1e-9 = n-",
    "micro- = 1e-6 = u- = mc-",
    "milli- = 1e-3 = m-",
    "centi- = 1e-2 = c-",
    "deci- = 1e-1 = d-",
    "kilo- = 1e3 = k-",
)
_PREFIX = "[mµμunpdk]?"
# Each unit's definition for Pint, in lower case, and the pattern by which `is_unit` recognises it, if any.
# Pint's own list is for physics: there, MG is a megagauss and ML a megalitre.
_UNITS = {
    "second = [time] = s = sec": "s|sec",
    "minute = 60 * second = min": "min",
    "hour = 60 * minute = h = hr": "h|hrs?|hours?",
    "day = 24 * hour = d": "d|days?",
    "week = 7 * day = wk = w": "wk|weeks?",
    "year = 365.25 * day = yr = y": "y|yr|years?",
    "month = year / 12 = mo = mth": "months?",
    "gram = [mass] = g = gm": f"{_PREFIX}g",
    "pound = 453.59237 * gram = lb": "",
    "ounce = pound / 16 = oz": "",
    "mole = [substance] = mol": f"{_PREFIX}mol",
    "equivalent = [charge] = eq": f"{_PREFIX}Eq",
    "international_unit = [activity] = iu = unit = u": f"{_PREFIX}I?U",
    "metre = [length] = m = meter": "[mc]?m",
    "inch = 2.54 * centimetre = in = inches": "",
    "foot = 12 * inch = ft = feet": "",
    "litre = decimetre ** 3 = l = liter": f"{_PREFIX}[lL]",
    "molar = mole / litre": f"{_PREFIX}M",
    "fraction = [] = unitless = ratio": "fraction|unitless",
    "percent = fraction / 100": "%",
    "cell = fraction": "cells",
    "mmhg = [pressure]": "mmHg",
}
_WORD = rf"(?:1|10\^\d+|{'|'.join(filter(None, _UNITS.values()))})(?:\^?-?\d|[²³]|⁻¹)?"
_UNIT = re.compile(rf"(?:per |/)?\(?{_WORD}(?: ?[/*·. ] ?\(?{_WORD}\)?)*")
# The only units whose letter case matters: mM is not mm, and MIU is a million where mIU is a thousandth.
_MOLAR = re.compile(r"\b([fpnum]?)M\b(?!\^)")
_MILLIONS = re.compile(r"\bMI?U\b")
_FACTOR = re.compile(
    r"(?:(?P<number>\d{1,9}(?:\.\d{1,9})?)(?![\d-])|(?P<name>[a-z]+))(?:\^?(?P<power>-?\d{1,2}))?(?!\d)"
)
_MONTH = re.compile(r"\b(month|mo|mth)s?\b")
_MONTH_OR_YEAR = re.compile(r"\b(month|mo|mth|year|yr|y)s?\b")


def conversion(unit: str, target: str) -> float:
    """The factor from one unit to another."""
    if not unit or spelling(unit) == spelling(target):
        return 1.0
    if not target:
        raise EtascopeError(
            f"The model does not state its unit, so “{unit}” cannot be converted. Type the number alone."
        )
    factor = _factor(spelling(unit), spelling(target))
    if factor is None:
        raise EtascopeError(f"“{unit}” cannot be converted to {target}.")
    return factor


def is_convertible(unit: str, target: str) -> bool:
    return spelling(unit) == spelling(target) or _factor(spelling(unit), spelling(target)) is not None


def is_same_unit(first: str, second: str) -> bool:
    return not first or (is_convertible(first, second) and conversion(first, second) == 1)


def is_unit(text: str) -> bool:
    """Whether text that could be anything, such as the bracket of a label, is plainly a unit.

    Only usual spellings count, in their own letter case, so that CL is not centilitres. Pint is not loaded.
    """
    return text != "1" and bool(_UNIT.fullmatch(text))


def is_known_unit(text: str) -> bool:
    """Whether text that is meant as a unit can be converted, in any spelling or letter case."""
    return bool(re.search("[a-z]", spelling(text))) and _quantity(spelling(text)) is not None


@lru_cache(maxsize=1024)
def spelling(unit: str) -> str:
    """The unit without what only looks different: letter case, spaces, µ or u, ² or 2, "per" or a slash."""
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", unit)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip().rstrip(".")
    text = text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{GREEK CAPITAL LETTER MU}", "u")
    text = _MILLIONS.sub("millions", _MOLAR.sub(r"\1molar", text)).casefold().replace("%", "percent")
    text = re.sub(r"\bper\b| a (?=[a-z])", "/", text).replace("**", "^")
    text = re.sub(r"^[x×*]? ?10[*e^](?=\d)", "10^", text)
    return re.sub(r" ?([/*·^]) ?", r"\1", " ".join(text.split())).replace("·", "*")


@lru_cache(maxsize=1024)
def _factor(unit: str, target: str) -> float | None:
    both = (unit, target)
    if any(map(_MONTH.search, both)) and not all(map(_MONTH_OR_YEAR.search, both)):
        return None  # Protocols count a month as anything from 28 to 31 days.
    ours, theirs = unit.split("/"), target.split("/")
    if len(ours) == len(theirs):  # What both share need not be known, like "tablet" in mg/tablet.
        pairs = [
            ("1", "1") if have == want else (have, want) for have, want in zip(ours, theirs, strict=True)
        ]
        ours, theirs = [have for have, _ in pairs], [want for _, want in pairs]
    have, want = _quantity("/".join(ours)), _quantity("/".join(theirs))
    if have is None or want is None or have.dimensionality != want.dimensionality:
        return None
    return float((have / want).to_root_units().magnitude)


def _quantity(unit: str) -> Any:
    """Pint's value for a spelling, or None. In "mL/min/1.73 m2" each slash divides by all up to the next."""
    from pint import PintError

    registry = _registry()
    result = registry.Quantity(Fraction(1))
    for place, part in enumerate(unit.split("/")):
        if _FACTOR.sub("", part).strip(" *.()") or not (part or (place == 0 and unit)):
            return None
        if place and "*" in part and not part.startswith("("):
            return None  # mg/L*h is written for both (mg/L) h and mg/(L h).
        for found in _FACTOR.finditer(part):
            try:
                factor = Fraction(found["number"]) if found["number"] else registry.Unit(found["name"])
                result = result * factor ** (int(found["power"] or 1) * (-1 if place else 1))
            except (PintError, ZeroDivisionError, ValueError):
                return None
    return result if result.magnitude else None


@cache
def _registry() -> "UnitRegistry[Any]":
    """With fractions, so that 30 minutes are exactly half an hour."""
    from pint import UnitRegistry

    registry: UnitRegistry[Any] = UnitRegistry(None, non_int_type=Fraction)
    registry.load_definitions([*_PREFIXES, *_UNITS])
    return registry
