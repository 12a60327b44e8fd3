"""The structure that a table's parameters imply, and their units."""

import re
from collections.abc import Collection, Sequence

from etascope.core.units import conversion, is_convertible
from etascope.formats.tables.paper.estimates import CellError
from etascope.formats.tables.paper.names import Meaning
from etascope.language.builder.structures import PARAMETERS, Absorption, Elimination, Structure

# Each rate constant: what it is, the builder's parameter whose place it takes, and the formula for that.
RATES = {
    "ke": ("Elimination rate constant", "CL", "ke * V"),
    "k12": ("Rate constant to the periphery", "Q", "k12 * V"),
    "k21": ("Rate constant from the periphery", "Vp", "Q / k21"),
    "k13": ("Rate constant to the second periphery", "Q2", "k13 * V"),
    "k31": ("Rate constant from the second periphery", "Vp2", "Q2 / k31"),
}
_NEEDS = {
    "Q": "Vp",
    "Vp": "Q",
    "Q2": "Vp2",
    "Vp2": "Q2",
    "Vmax": "Km",
    "Km": "Vmax",
    "MTT": "Ntr",
    "Ntr": "MTT",
}


def place_of(variable: str) -> str:
    """The builder's parameter for which a variable stands."""
    return RATES[variable][1] if variable in RATES else variable


def unit_of(variable: str, time_unit: str) -> tuple[str, str]:
    """What a variable is, and its unit in the model."""
    if variable in RATES:
        return RATES[variable][0], f"1/{time_unit}"
    unit = PARAMETERS[variable].unit.format(time=time_unit, amount="mg")
    return PARAMETERS[variable].description, unit.replace("fraction", "")


def variables_of(parameters: Sequence[Meaning]) -> dict[str, str]:
    """The builder's name for each symbol.

    Volumes and flows go by their order: V2 is peripheral beside V1, and central beside V3 (ADVAN4).
    """

    def rank(each: Meaning) -> tuple[int, str]:
        symbol = each.symbols[0]
        is_central = symbol in ("V", "Vc") or each.form == "central"
        return 0 if is_central else 2 if symbol.startswith("Vp") or each.form else 1, symbol

    volumes = sorted({rank(each) for each in parameters if re.fullmatch(r"V(c|p?\d?)", each.symbols[0])})
    flows = sorted({each.symbols[0] for each in parameters if each.symbols[0].startswith("Q")})
    central = [symbol for side, symbol in volumes if side == 0] or [
        symbol for side, symbol in volumes[:1] if side == 1
    ]
    peripheral = dict.fromkeys(symbol for _, symbol in volumes if symbol not in central)
    names = {name: name for name in (*PARAMETERS, *RATES)} | {"Vc": "V"} | dict.fromkeys(central, "V")
    names |= dict.fromkeys([*peripheral, *flows], "")  # More than three compartments have no name.
    return (
        names
        | dict(zip(peripheral, ("Vp", "Vp2"), strict=False))
        | dict(zip(flows, ("Q", "Q2"), strict=False))
    )


def structure_for(variables: Collection[str]) -> Structure:
    variables = [place_of(each) for each in variables]
    absorption = Absorption.TRANSIT if "MTT" in variables else Absorption.FIRST_ORDER
    if "Tk0" in variables:
        absorption = Absorption.MIXED if "ka" in variables else Absorption.ZERO_ORDER
    saturable = Elimination.MIXED if "CL" in variables else Elimination.SATURABLE
    return Structure(
        compartments=1 + ("Vp" in variables) + ("Vp2" in variables),
        oral=any(each in variables for each in ("ka", "Tk0", "MTT", "Tlag", "Foral")),
        lag="Tlag" in variables,
        bioavailability="Foral" in variables,
        elimination=saturable if "Vmax" in variables else Elimination.LINEAR,
        absorption=absorption,
    )


def gaps_in(variables: Collection[str]) -> list[str]:
    """Why these parameters are not a whole model."""
    if ("k12" in variables) != ("k21" in variables) and not {"Q", "Vp"} & {*variables}:
        return ["Add a row for the other of k12 and k21."]
    variables = [place_of(each) for each in variables]
    wanted = structure_for(variables).variables()
    missing = dict.fromkeys(
        each
        for each in (*wanted, *(_NEEDS[name] for name in variables if name in _NEEDS))
        if each not in variables
    )
    gaps = [f"Add a row for {name} ({PARAMETERS[name].description.lower()})." for name in missing]
    extra = [name for name in variables if name not in wanted]
    return gaps or [f"{name} does not go with the other parameters. Leave it out." for name in extra]


def in_words(structure: Structure) -> str:
    parts = [("One compartment", "Two compartments", "Three compartments")[structure.compartments - 1]]
    if structure.oral:
        is_chain = structure.absorption is Absorption.TRANSIT
        kind = (
            "absorption through a transit chain" if is_chain else f"{structure.absorption.lower()} absorption"
        )
        parts.append(kind + " with a lag" * structure.lag)
    else:
        parts.append("no absorption (as for IV doses)")
    return f"{', '.join(parts)}, {structure.elimination.replace('Linear', 'linear')} elimination."


def time_unit_for(units: Sequence[str]) -> str:
    """Days, if the table counts in nothing shorter."""
    text = " ".join(units).lower()
    has_days = re.search(r"\b(d|days?|weeks?)\b", text)
    return "day" if has_days and not re.search(r"\b(h|hrs?|hours?|min)\b", text) else "h"


def unit_factor(unit: str, target: str) -> float:
    if not unit:
        raise CellError("unit", f"Type its unit, such as {target}.")
    spelled = re.sub(r"[.⋅×](?=[^\d])", " ", unit).replace("(-1)", "-1")
    if not is_convertible(spelled, target):
        raise CellError("unit", f"“{unit}” cannot be converted to {target}.")
    return conversion(spelled, target)
