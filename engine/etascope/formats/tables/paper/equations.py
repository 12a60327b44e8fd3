"""Equations in a table, such as CL = θ1 × (WT/70)^θ2, which say what its numbered rows are."""

import re
from dataclasses import dataclass

from etascope.formats.tables.paper.cells import UNIT, plain, split_off_unit, tidy
from etascope.formats.tables.paper.names import Kind, Meaning, covariate_in, meaning_of

_THETA = r"θ\w+"
_NUMBER = r"-?\d+(?:\.\d+)?"
_NAME = r"(?P<covariate>[A-Za-z]\w*)"
_CENTRED = rf"(?P<size>{_THETA})\*\({_NAME}-(?P<reference>{_NUMBER})\)"
_FACTORS = (
    ("exponent", rf"\({_NAME}/(?P<reference>{_NUMBER})\)(?:\^?\(?(?P<size>{_THETA}|{_NUMBER})\)?)?"),
    ("slope", rf"\(1\+{_CENTRED}\)"),
    ("exponential", rf"exp\({_CENTRED}\)"),
    ("fraction", rf"\(1\+(?P<size>{_THETA})\*{_NAME}\)"),
    ("logarithm", rf"exp\((?P<size>{_THETA})\*{_NAME}\)"),
    ("factor", rf"(?P<size>{_THETA})\^{_NAME}"),
)


@dataclass(frozen=True)
class Equation:
    parameter: Meaning
    unit: str
    typical: str  # A number, or the name of the row that has it.
    effects: tuple[tuple[Meaning, str], ...]  # Each with a number, or the name of the row that has it.


def row_key(name: str) -> str:
    """The name by which an equation refers to a row."""
    text = re.sub(r"(?i)theta ?|Θ", "θ", plain(split_off_unit(name)[0]))
    return re.sub(r"[\s_()\[\],]", "", text)


def equation_in(text: str) -> Equation | None:
    """The equation, if it is a typical value times usual factors and nothing else."""
    text = plain(tidy(text))
    if "=" not in text and re.search(r"\d.*\(\w+ ?/ ?\d", text):
        text = re.sub(r" (?=\d)", "=", text, count=1)
    left, _, right = text.partition("=")
    name, unit = split_off_unit(left.strip())
    if not unit and (own := re.search(rf"(?i)(?<=[\d)]) ({UNIT})(?= ?[x×*·(]|$)", right)):
        unit, right = own[1], right[: own.start()] + right[own.end() :]
    parameter = meaning_of(name)
    right = re.sub(r"(?i)theta|Θ", "θ", re.sub(r"[\s_]", "", re.sub(r"[×·⋅\u2217]| x ", "*", right)))
    right = re.sub(r"\*(exp\(|e\^?\(?)(η|eta)\w*\)?|\.$", "", right.replace("**", "^"))
    right = right.replace("[", "(").replace("]", ")")
    typical = re.match(rf"{_THETA}|{_NUMBER}", right)
    if parameter.kind is not Kind.PARAMETER or not typical:
        return None
    at, effects = typical.end(), []
    while at < len(right):
        tried = ((form, re.compile(rf"\*?{pattern}").match(right, at)) for form, pattern in _FACTORS)
        form, found = next(((form, found) for form, found in tried if found), ("", None))
        if not found or not (covariate := covariate_in(found["covariate"])):
            return None
        reference = found.groupdict().get("reference", "")
        effect = Meaning(
            Kind.COVARIATE, parameter.symbols, form=form, covariate=covariate, reference=reference
        )
        effects.append((effect, found["size"] or "1"))
        at = found.end()
    return Equation(parameter, unit, typical[0], tuple(effects))
