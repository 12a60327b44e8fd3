"""A covariate's categories and their shares, as they are typed: "male 55, female 45"."""

import math
import re

from etascope.core.errors import EtascopeError
from etascope.core.numbers import is_number
from etascope.population.distributions import Categorical
from etascope.project.reading.quantities import parse_percent


def category_cells(text: str) -> list[tuple[str, str]]:
    """Each category's name and share as they were typed, from text such as "male 55, female 45"."""
    cells = []
    for item in re.split(";" if ";" in text else ",", text.strip(" ,;")) if text.strip(" ,;") else []:
        match = re.fullmatch(r"\s*(.*):(?: ([^:]*))?", item.rstrip()) or re.fullmatch(
            r"\s*(.+?)\s*[:= ]\s*([\d.,]+)\s*%?\s*", item
        )
        cells.append((match[1].strip(), (match[2] or "").strip()) if match else (item.strip(), ""))
    return cells


def category_faults(cells: list[tuple[str, str]]) -> set[tuple[int, int]]:
    """Which cells are wrong: the category's place, and 0 for its name or 1 for its share."""
    names, has_shares = [name for name, _ in cells], any(share for _, share in cells)
    faults = {(index, 0) for index, name in enumerate(names) if not name or name in names[:index]}
    return faults | {
        (index, 1)
        for index, (_, share) in enumerate(cells)
        if has_shares and (not is_number(share.removesuffix("%")) or share.startswith("-"))
    }


def read_categories(text: str) -> Categorical:
    shares: dict[str, float] = {}
    for label, typed in category_cells(text):
        if not label:
            raise EtascopeError("Each category needs a name.")
        share = parse_percent(typed) if typed else math.nan
        if label in shares:
            raise EtascopeError(f"{label} is listed twice.")
        shares[label] = share
    unstated = [label for label, share in shares.items() if math.isnan(share)]
    if 0 < len(unstated) < len(shares):
        raise EtascopeError(f"“{unstated[0]}” has no share. Type one, such as 50.")
    return Categorical(dict.fromkeys(shares, 1.0) if unstated else shares)
