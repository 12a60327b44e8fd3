"""Units as a model's labels and comments state them. They are shown, never guessed."""

import re

_WORD = (
    r"(?:1|%|[mµμunpdk]?(?:[lL]|g|mol|M|IU|U|Eq)|[mc]?m|s|sec|min|h|hrs?|hours?|d|days?|wk|weeks?|months?|y|yr|years?"
    r"|cells|mmHg|fraction|unitless|10\^\d+)(?:\^?-?\d|[²³]|⁻¹)?"
)
_UNIT = re.compile(rf"(?:per |/)?\(?{_WORD}(?: ?[/*·. ] ?\(?{_WORD}\)?)*")
_BRACKETED = re.compile(r"\s*[(\[]((?:[^()]|\([^()]*\))*)[)\]]\s*$")


def is_unit(text: str) -> bool:
    return text != "1" and bool(_UNIT.fullmatch(text))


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
