"""Units in labels and comments, as in "Clearance (L/h)". A unit is only ever read, never guessed."""

import re

from etascope.core.units import is_unit

_BRACKETED = re.compile(r"\s*[(\[]((?:[^()]|\([^()]*\))*)[)\]]\s*$")


def split_unit(label: str) -> tuple[str, str]:
    """The description and the unit in "Clearance (L/h)", "Clearance (CL, L/h)" or "L/h"."""
    bracket = _BRACKETED.search(label)
    description, inside = (label[: bracket.start()], bracket[1]) if bracket else ("", label)
    *before, unit = (part.strip() for part in re.split("[,;]", inside))
    if not is_unit(unit):
        return label.strip(), ""
    return description.strip() or ", ".join(before), "" if unit in ("fraction", "unitless") else unit


def with_unit(title: str, unit: str) -> str:
    return f"{title} ({unit})" if unit else title
