"""Equations that are none of the usual forms, with the row that each of their names and numbers is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from etascope.core.numbers import is_number, parse_number
from etascope.expressions.graph import Node
from etascope.formats.tables.paper.cells import figures_in
from etascope.formats.tables.paper.equations import row_keys, sides_of, spelled
from etascope.formats.tables.paper.estimates import CellError, agree
from etascope.formats.tables.paper.names import HALF, HILL, Kind, Meaning, meaning_of
from etascope.formats.tables.paper.printed_formula import (
    expression_of,
    is_name,
    is_numeral,
    key_of,
    tokens_in,
    usual_name,
    with_conditions,
)
from etascope.formats.tables.paper.rows import PaperRow
from etascope.formats.tables.paper.structure import variables_of


@dataclass
class PrintedFormula:
    parameter: Meaning
    unit: str
    places: list[int]  # Of the rows that print it.
    tokens: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)  # Beside reference values, by printed name.
    rows: dict[str, int] = field(default_factory=dict)  # The row that each name is.
    covariates: dict[str, str] = field(default_factory=dict)  # By printed name.
    expression: Node | None = None
    fault: str = ""


def formulas_in(
    notes: Mapping[int, str], factors: Mapping[str, str], valued: Mapping[int, PaperRow]
) -> list[PrintedFormula]:
    """`factors` are defined apart. `valued` are the rows that a name may stand for."""
    keys: dict[str, list[int]] = {}
    for at, row in valued.items():
        for key in dict.fromkeys(map(key_of, row_keys(row.name))):
            keys.setdefault(key, []).append(at)
    found: dict[tuple[str, ...], tuple[PrintedFormula, list[str]]] = {}
    for at, text in notes.items():
        if (sides := sides_of(text)) and sides[0].kind is Kind.PARAMETER:
            parameter, unit, right = sides
            formula, pieces = found.setdefault(parameter.symbols, (PrintedFormula(parameter, unit, []), []))
            if unit not in ("", formula.unit):
                formula.fault = "Give both equations of this parameter the same unit."
            for _ in range(3):  # A factor may hold another.
                right = re.sub(r"\w+", lambda word: _defined(word[0], factors), right)[:5000]
            formula.places.append(at)
            pieces.append(spelled(right).strip())
    for formula, pieces in found.values():
        try:
            formula.tokens, formula.units = tokens_in(with_conditions(pieces), keys)
            _name(formula, keys)
        except CellError as error:
            formula.fault = str(error)
    return [formula for formula, _ in found.values()]


def _defined(word: str, factors: Mapping[str, str]) -> str:
    return f"({factors[word]})" if word in factors else word


def _name(formula: PrintedFormula, keys: Mapping[str, list[int]]) -> None:
    for name in dict.fromkeys(filter(is_name, formula.tokens)):
        places, meaning = keys.get(key_of(name), []), meaning_of(name)
        if places and not usual_name(name) and name[0] != "η":
            if len(places) > 1:
                raise CellError("name", f"More than one row is called {name}.")
            formula.rows[name] = places[0]
        elif re.fullmatch(r"(?i)(?:η|κ|ε|eta|eps)\w*|iiv|bsv|iov|t|time|tad|dose|amt", name):
            raise CellError("name", f"{name} is no covariate or θ. Used like this, it needs the model text.")
        elif usual_name(name) or (re.fullmatch(r"[A-Za-z]\w+", name, re.ASCII) and meaning.kind is None):
            covariate = usual_name(name) or name.upper()
            if covariate in formula.covariates.values():
                raise CellError("name", f"{name} and another name here both mean {covariate}. Rename one.")
            formula.covariates[name] = covariate


def _number_in(row: PaperRow) -> float | None:
    found = figures_in(row.value)
    numbers = [each for figure in (found.figures if found else ()) for each in figure.numbers]
    return parse_number(numbers[0]) if numbers and is_number(numbers[0]) else None


def _tie_number(formula: PrintedFormula, at: int, row: PaperRow, *, is_exact: bool) -> bool:
    """Puts a name for the row wherever the formula prints its number."""
    value, tokens = _number_in(row), formula.tokens
    padded = [*tokens, "", ""]
    places = [
        place
        for place, token in enumerate(tokens)
        if value
        and is_numeral(token)
        and (float(token) == abs(value) if is_exact else agree(float(token), abs(value)))
        and (value > 0 or (padded[place - 1] == "-" and padded[place + 1] != "^"))
        and not (token == "1" and padded[place + 1] in ("+", "-", "/"))
        and not (padded[place - 2] in formula.covariates and padded[place - 1] in ("-", "/", "<", ">"))
    ]
    if not value or not places or (len(places) > 1 and not is_exact):
        return False
    name = f"θrow{at}"
    for place in places:
        tokens[place] = name
        if value < 0:
            tokens[place - 1] = "+"
    formula.rows[name] = at
    return True


def tie(formula: PrintedFormula, rows: Sequence[PaperRow], meanings: Mapping[int, Meaning]) -> None:
    """Finds the rows that the formula prints as numbers or by other names. None may be left to act twice."""
    parameters = [each for each in meanings.values() if each.kind is Kind.PARAMETER]
    variables = variables_of([*parameters, formula.parameter])

    def is_own(meaning: Meaning) -> bool:
        return variables.get(formula.parameter.symbols[0]) in map(variables.get, meaning.symbols)

    for name, at in formula.rows.items():
        if meanings[at].kind is Kind.PARAMETER and not is_own(meanings[at]):
            raise CellError("name", f"{name} is another parameter. That needs the model text.")
    free = {at: each for at, each in meanings.items() if at not in formula.rows.values() and rows[at].value}
    typical = [at for at, each in free.items() if each.kind is Kind.PARAMETER and is_own(each)]
    effects = [
        at
        for at, each in free.items()
        if each.kind is Kind.COVARIATE
        and (is_own(each) or (not each.symbols and formula.parameter.symbols == ("CL",)))
        and (each.covariate in formula.covariates.values() or each.form in (HALF, HILL))
    ]

    def unknown() -> list[str]:
        names = dict.fromkeys(filter(is_name, formula.tokens))
        return [each for each in names if each not in formula.rows and each not in formula.covariates]

    for name in unknown():
        meaning = meaning_of(name)
        is_typical = meaning.kind is Kind.PARAMETER and is_own(meaning)
        is_first = formula.tokens[:2] == [name, "*"] and re.fullmatch(r"θ\d+", name)
        alike = [
            at
            for at in effects
            if meaning.kind is Kind.COVARIATE
            and (meaning.form in (HALF, HILL) or meaning.covariate == free[at].covariate)
            and (meaning.form == free[at].form or not {meaning.form, free[at].form} & {HALF, HILL})
        ]
        if len(typical) == 1 and (is_typical or is_first):
            formula.rows[name] = typical.pop()
        elif len(alike) == 1:
            formula.rows[name] = effects.pop(effects.index(alike[0]))
    left = [at for at in (*typical, *effects) if not _tie_number(formula, at, rows[at], is_exact=True)]
    left = [at for at in left if not _tie_number(formula, at, rows[at], is_exact=False)]
    for at, each in free.items():
        if each.kind is None and (not each.symbols or is_own(each)):
            _tie_number(formula, at, rows[at], is_exact=True)
    names = unknown()
    if len(names) == len(left) == 1 and names[0][0] in "θβ":
        formula.rows[names.pop()] = left.pop()
    formula.expression = expression_of(formula.tokens)
    if names:
        raise CellError("name", f"No row gives {names[0]}. Add one, or put its number in the equation.")
    if left:
        row = rows[left[0]]
        raise CellError(
            "name",
            f"The row “{row.name}” has {row.value}, which is not in this. Correct one, or leave it out.",
        )
