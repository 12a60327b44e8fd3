"""What the sentences of a footnote say of covariates. One with a word too many is not understood."""

import re
from dataclasses import dataclass, field

from etascope.formats.tables.paper.cells import COVARIATE_UNIT, plain
from etascope.formats.tables.paper.names import COVARIATES, Kind, covariate_in, meaning_of

_FILLERS = (
    r"[a-e]|an|the|all|and|of|to|for|with|by|on|in|is|are|was|were|has|who|aged?|old|weigh(?:s|ing|t)|body|total"
    r"|values?|estimates?|parameters?|terms?|typical|reference|standard|patient|subject|individual|adult|note"
)
_SCALING = (
    r"allometric(?:ally)?|scal(?:ed|ing)|(?:standardi|normali)[sz]ed|using|fixed|exponents?|respectively|pk"
    r"|clearances?|volumes?|distribution"
)


@dataclass(frozen=True)
class Scaling:
    """That values are for a standard weight."""

    symbols: tuple[str, ...]  # Empty for all flows and volumes.
    weight: float
    is_allometric: bool


@dataclass(frozen=True)
class References:
    """The covariates of the subject who has the typical values, each with its unit."""

    values: dict[str, tuple[str, str]] = field(default_factory=dict)
    logarithm: str = ""  # The name that the table gives to log(covariate / reference).


def _words_beyond(known: str, text: str) -> list[str]:
    return [each for each in re.findall(r"\w+(?:\.\d+)?", text) if not re.fullmatch(known, each, re.I)]


def scaling_in(text: str) -> Scaling | None:
    """As in "CL and V were allometrically scaled to 70 kg"."""
    text = re.sub(r"/F\b", "", plain(text))
    weight = re.search(r"([1-9]\d*(?:\.\d+)?)[ -]?kg\b", text)
    if not weight or not re.search(r"(?i)allometric|scaled|(standardi|normali)[sz]ed", text):
        return None
    rest = text.replace(weight[0], " ")
    if "allometric" in text.lower():
        rest = re.sub(r"\b0\.75\b([^\d.]*(?:\d\b[^\d.]*)?)\b1(?:\.0+)?\b(?!\.\d)", r"\1", rest)
    named = [meaning_of(each) for each in _words_beyond(f"{_FILLERS}|{_SCALING}", rest)]
    if any(each.kind is not Kind.PARAMETER for each in named):
        return None
    kinds = {each.lower() for each in re.findall(r"(?i)clearance|volume", rest)}
    is_all = len(kinds) != 1 and (
        not kinds or re.search(r"(?i)\b(all|clearances|volumes|parameters)\b", rest)
    )
    if (named and kinds) or not (named or is_all):
        return None
    return Scaling(tuple(each.symbols[0] for each in named), float(weight[1]), "allometric" in text.lower())


def references_in(text: str) -> References | None:
    """As in "The typical patient weighs 80 kg and has an albumin of 40 g/L", or "tWT = log(WT/70)"."""
    text = plain(text)
    if found := re.fullmatch(r"(\w+) ?= ?(?:log|ln) ?\((\w+) ?/ ?(\d+(?:\.\d+)?)\)\.?", text):
        return References({covariate_in(found[2]): (found[3], "")}, found[1])
    if not re.search(r"(?i)\b(reference|typical)\b", text):
        return None
    values, start = {}, 0
    for found in re.finditer(rf"(?i)(?<![\w.])(\d+(?:\.\d+)?)[ -]?({COVARIATE_UNIT})?", text):
        words = " ".join(_words_beyond(_FILLERS, text[start : found.start()])).lower()
        name = next((key for key, each in COVARIATES.items() if re.fullmatch(each[0], words)), "")
        name = name if words else {"kg": "WT", "year": "AGE"}.get((found[2] or "").rstrip("s"), "")
        if not name or name in values:
            return None
        values[name], start = (found[1], found[2] or ""), found.end()
    return References(values) if values and not _words_beyond(_FILLERS, text[start:]) else None


def covariate_units_in(text: str) -> dict[str, str]:
    """From definitions such as "CLCR, creatinine clearance (mL/min)" and "where PMA is in weeks"."""
    definition = r"(?:^|[;,.] |where |and )(\w+)(?:[,:=]| is| =)? [^;,()]*?(?:\(|\bin |, )(?:in )?"
    found = re.findall(
        rf"(?i){definition}({COVARIATE_UNIT})(?=[);,.]| and|$)", plain(text).replace("where ", "")
    )
    return {covariate_in(name): unit for name, unit in found}


def is_coding(text: str) -> bool:
    """Whether it says which category is 1, as in "SEX = 1 for women and 0 for men"."""
    is_definition = re.match(r"(?:where )?\w+(?: ?[=,:] ?| is )[01] (?:for|if|in|when|otherwise)\b", text)
    return bool(is_definition) and set(re.findall(r"\d[\d.]*\d|\d", text)) <= {"0", "1"}
