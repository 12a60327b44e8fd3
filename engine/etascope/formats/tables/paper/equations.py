"""Equations in a table, such as CL = θ1 × (WT/70)^θ2, which say what its numbered rows are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from etascope.formats.tables.paper.cells import COVARIATE_UNIT, UNIT, plain, split_off_unit, tidy
from etascope.formats.tables.paper.names import (
    CATEGORIES,
    COVARIATES,
    HALF,
    HILL,
    Kind,
    Meaning,
    covariate_in,
    meaning_of,
)

PER_SIZE = "per size"  # The form of a bare factor, as in V = 0.5 × WT.
_THETA = r"[θβ]\w*"
_NUMBER = r"-?\d+(?:\.\d+)?"
_WORD = r"[^\W\d]\w*"
_NAME = r"(?P<covariate>[A-Za-z]\w*)"
_SIZE = rf"(?P<size>{_THETA}|{_NUMBER})"
_REFERENCE = r"(?P<reference>\d+(?:\.\d+)?)(?P<unit>[^\W\d][\w/.]*)?"
_POWER = rf"(?:\^?(?P<open>\()?(?P<size>{_NUMBER}|-?{_WORD})(?(open)\)))?"
_HALF, _HILL = rf"(?P<half>{_WORD}|{_NUMBER})", rf"(?P<size>{_WORD}|{_NUMBER})"
_CENTRED = rf"{_SIZE}\*?\({_NAME}-{_REFERENCE}\)"
_EXP = r"(?:exp|e\^)\((?P<minus>-)?"
_FACTORS = (
    (HILL, rf"(?P<open>\()?{_NAME}\^{_HILL}/\({_HALF}\^(?P=size)\+(?P=covariate)\^(?P=size)\)(?(open)\))"),
    (HILL, rf"(?P<open>\()?{_NAME}\^{_HILL}/\((?P=covariate)\^(?P=size)\+{_HALF}\^(?P=size)\)(?(open)\))"),
    (HILL, rf"(?P<open>\()?1/\(1\+\({_NAME}/{_HALF}\)\^-{_HILL}\)(?(open)\))"),
    (HILL, rf"(?P<open>\()?1/\(1\+\({_HALF}/{_NAME}\)\^{_HILL}\)(?(open)\))"),
    ("exponent", rf"\({_NAME}/{_REFERENCE}\){_POWER}"),
    ("exponent", rf"(?P<minus>\(){_REFERENCE}/{_NAME}\){_POWER}"),
    ("exponent", rf"{_NAME}/(?P<reference>\d+(?:\.\d+)?)"),
    ("slope", rf"\(1(?:\+|(?P<minus>-)){_CENTRED}\)"),
    ("exponential", rf"{_EXP}{_CENTRED}\)"),
    ("fraction", rf"\(1(?:\+|(?P<minus>-)){_SIZE}\*{_NAME}\)"),
    ("fraction", rf"\(1(?:\+|(?P<minus>-)){_NAME}\*{_SIZE}\)"),
    ("logarithm", rf"{_EXP}{_SIZE}\*{_NAME}\)"),
    ("factor", rf"{_SIZE}\^{_NAME}"),
    ("factor", rf"{_SIZE}\((?:if|for|in){_NAME}\)"),
    (PER_SIZE, r"(?P<covariate>WT|T?BW|[Ww]eight|BSA)\b"),
)
_UNCENTRED = {"fraction": "slope", "logarithm": "exponential"}
_CHANGE = re.compile(
    r"(?i)(?:[a-e] )?(?P<name>\S+) (?:is|was) (?:(?P<size>\d+(?:\.\d+)?) ?% (?P<way>lower|higher)"
    r"|(?P<verb>reduced|decreased|increased) by (?P<by>\d+(?:\.\d+)?) ?%) in "
    r"(?P<who>wom[ae]n|females?|men|males?|(?:non-?)?smokers)(?: patients| subjects)?"
    r"(?: (?:than in|compared (?:with|to)) (?:wom[ae]n|females?|men|males?))?\.?"
)


@dataclass(frozen=True)
class Equation:
    parameter: Meaning
    unit: str
    typical: str  # A number, or the name of the row that has it. Empty if only an effect is stated.
    effects: tuple[tuple[Meaning, str], ...]  # Each with a number, or the name of the row that has it.


def spelled(text: str) -> str:
    text = re.sub(r"(?i)beta ?", "β", re.sub(r"(?i)theta ?|Θ", "θ", plain(text)))
    return re.sub(r"/F(?![A-Za-z]{2,}\b(?<!pop)(?<!std))", "", text)


def row_keys(name: str) -> list[str]:
    """The names by which an equation may refer to a row: all of its name, or the θ in it."""
    text = spelled(split_off_unit(name)[0])
    keys = [text, *re.findall(r"[θβ][\w-]+", text), *re.findall(r"[θβ]\w+,\w+", text)]
    return [re.sub(r"[\s_()\[\],-]", "", each).casefold() for each in keys]


def factor_in(text: str) -> tuple[str, str] | None:
    """The name and the formula of a factor that is defined apart, such as MF = PMA^Hill/(…)."""
    found = re.fullmatch(r"(?:where )?(\w+) ?= ?(.+?)\.?", plain(tidy(text)))
    if not found or meaning_of(found[1]).symbols or not re.search(r"[/^×*]", found[2]):
        return None
    return found[1], found[2]


def _formula(text: str) -> str:
    text = re.sub(r"[\s_]", "", re.sub(r"[×·⋅\u2217]| x ", "*", spelled(text))).replace("**", "^")
    text = text.translate(str.maketrans("[]{}", "()()"))
    text = re.sub(r"\*(exp\(|e\^?\(?)(η|eta)[\w,]*\)?|[.,]$", "", text)
    return re.sub(r"\^\(3/4\)|\^3/4|\^?3\u20444", "^0.75", text)


def _effects(parameter: Meaning, form: str, found: re.Match[str]) -> list[tuple[Meaning, str]]:
    """Nothing if the factor does not suit its covariate, as with 0.9^AGE."""
    parts = {key: text or "" for key, text in found.groupdict().items()}
    covariate, size, unit = covariate_in(parts["covariate"]), parts.get("size") or "1", parts.get("unit", "")
    unit = re.sub(r"(?<=\d)m", " m", unit)
    is_category = form in ("fraction", "logarithm", "factor")
    if not covariate or (is_category and covariate in COVARIATES):
        return []
    if unit and not re.fullmatch(COVARIATE_UNIT, unit, re.IGNORECASE):
        return []
    if form in _UNCENTRED and covariate not in CATEGORIES:
        # As a line through 0, it is right whether the covariate is a category or a measurement.
        form, parts["reference"] = _UNCENTRED[form], "0"
    sign = (-1 if parts.get("minus") else 1) * (-1 if size[0] == "-" else 1)
    effect = Meaning(Kind.COVARIATE, parameter.symbols, form=form, covariate=covariate)
    effect = replace(effect, reference=parts.get("reference", ""), unit=unit, sign=sign)
    half = [(replace(effect, form=HALF), parts["half"])] if form == HILL else []
    return [*half, (effect, size.removeprefix("-"))]


def _change_in(text: str) -> Equation | None:
    """As in "CL was 30% lower in women"."""
    found = _CHANGE.fullmatch(text)
    if not found or (parameter := meaning_of(found["name"])).kind is not Kind.PARAMETER:
        return None
    sign = 1 if (found["way"] or found["verb"]).lower() in ("higher", "increased") else -1
    effect = Meaning(Kind.COVARIATE, parameter.symbols, form="fraction", covariate=covariate_in(found["who"]))
    size = f"{float(found['size'] or found['by']) / 100:.10f}".rstrip("0") + "0"
    return Equation(parameter, "", "", ((replace(effect, sign=sign), size),))


def _bare(text: str) -> str:
    text = re.sub(
        r"^(?:[^=:\d]*\b(?:model|equations?|notes?):|where|[*†‡§]) ?", "", text, flags=re.IGNORECASE
    )
    return re.sub(r"(?<=\b0),(?=\d)|(?<=\d),(?=\d\d?\b)", ".", tidy(plain(tidy(text))))  # Decimal commas.


def sides_of(text: str) -> tuple[Meaning, str, str] | None:
    """What an equation gives, its unit, and its formula."""
    left, sign, right = _bare(text).partition("=")
    name, unit = split_off_unit(left.strip())
    own = re.search(rf"(?i)(?<=[\d)]) ({UNIT})(?= ?[x×*·(]|\.?$)", right)
    is_last = own and re.search("[<>≤≥]", right[: own.start()])  # The unit of a threshold.
    if not (unit or is_last) and own and right.count("(", 0, own.start()) == right.count(")", 0, own.start()):
        unit, right = own[1], right[: own.start()] + right[own.end() :]
    return (meaning_of(re.sub(r"(?<=\w)[_,]?(?:i|ij|j)$", "", name)), unit, right) if sign else None


def equation_in(text: str, factors: Mapping[str, str]) -> Equation | None:
    """The equation, if it is a typical value times usual factors and nothing else."""
    text = _bare(text)
    if "=" not in text and re.search(r"\d.*\(\w+ ?/ ?\d", text):
        text = re.sub(r" (?=\d)", "=", text, count=1)
    if not (sides := sides_of(text)):
        return _change_in(text)
    parameter, unit, right = sides
    right = _formula(re.sub(r"\w+", lambda word: factors.get(word[0], word[0]), right))
    typical = re.match(rf"{_THETA}|{_NUMBER}|{_WORD}", right)
    if parameter.kind is not Kind.PARAMETER or not typical:
        return None
    if typical[0][0].isascii() and typical[0][0].isalpha():
        own_name = meaning_of(typical[0])  # Such as CLpop. Another parameter, as in Q = CL, is no estimate.
        if own_name.kind is not Kind.PARAMETER or own_name.symbols != parameter.symbols:
            return None
    at, effects = typical.end(), list[tuple[Meaning, str]]()
    while at < len(right):
        joint = r"(?:\*|(?=\())"
        tried = ((form, re.compile(rf"{joint}{each}(?=[*(]|$)").match(right, at)) for form, each in _FACTORS)
        form, found = next(((form, found) for form, found in tried if found), ("", None))
        if not found or not (more := _effects(parameter, form, found)):
            return None
        effects, at = effects + more, found.end()
    if len({(each.covariate, each.form == HALF) for each, _ in effects}) < len(effects):
        return None
    return Equation(parameter, unit, typical[0], tuple(effects))
