"""What each row of a parameter table is: by the user's word, by an equation, or by its name and section."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from etascope.formats.tables.paper.cells import plain, split_off_size, split_off_unit
from etascope.formats.tables.paper.equations import equation_in, factor_in, row_keys
from etascope.formats.tables.paper.estimates import CellError, cv_definition
from etascope.formats.tables.paper.footnotes import could_change_model, is_remark, says_it_differs
from etascope.formats.tables.paper.formulas import formulas_in, tie
from etascope.formats.tables.paper.names import Kind, Meaning, covariate_in, meaning_of, section_in
from etascope.formats.tables.paper.rows import PaperRow
from etascope.formats.tables.paper.statements import (
    References,
    Scaling,
    covariate_units_in,
    is_coding,
    references_in,
    scaling_in,
)
from etascope.formats.tables.paper.structure import unit_factor

LEAVE_OUT = "Leave out"
_SECTIONS = {
    Kind.PARAMETER: "typical values",
    Kind.SUBJECTS: "variability between subjects",
    Kind.OCCASIONS: "variability between occasions",
    Kind.PAIR: "correlations",
    Kind.RESIDUAL: "residual error",
    Kind.COVARIATE: "covariate effects",
}


def _has_numbers(row: PaperRow) -> bool:
    return bool(row.value.strip() or row.variability.strip())


def _is_same_unit(first: str, second: str) -> bool:
    one, other = split_off_size(first), split_off_size(second)
    try:
        return first == second or (one[1:] == other[1:] and math.isclose(unit_factor(one[0], other[0]), 1))
    except CellError:
        return False


def _reconciled(own: Meaning, stated: Meaning) -> Meaning:
    """What a row is, by its name and by the equation that has its θ."""
    if own.kind is not Kind.PARAMETER or stated.kind is not Kind.PARAMETER:
        return replace(stated, reference=own.reference or stated.reference)
    is_same = own.symbols[0][0] == stated.symbols[0][0]
    return (
        own
        if is_same
        else Meaning(None, other_words=f"{own.symbols[0]} here, {stated.symbols[0]} in an equation")
    )


def why_not(row: PaperRow, meaning: Meaning) -> str:
    if meaning.other_words:
        return f"Not understood: what is “{meaning.other_words}”? Choose a role, or leave it out."
    if re.match(r"(?i)(t ?1/2|t½|half.life|vss)\b", plain(row.name)):
        return "Not used: it follows from clearances and volumes. Enter those, and leave this out."
    if "=" in row.name:
        if row.value:
            return "Not understood. Give the equation a row without a value, and each θ a row of its own."
        left = row.name.partition("=")[0].strip()
        return f"Not understood: “{left}” is no parameter, or no one factor of a parameter's equation."
    if not row.value and could_change_model(row.name):
        return (
            "This may change the model. Type it as an equation, such as CL = 5 × 0.7^FEMALE, or leave it out."
        )
    return "Not understood. Choose a role, or leave it out."


class RowRoles:
    """Each mapping is by the row's index."""

    def __init__(self, rows: Sequence[PaperRow]) -> None:
        kept = {at: row for at, row in enumerate(rows) if not row.role}
        notes = {at: row.name for at, row in kept.items() if not _has_numbers(row)}
        defined = {at: factor for at, text in notes.items() if (factor := factor_in(text))}
        self.equations = {
            at: found for at, row in kept.items() if (found := equation_in(row.name, dict(defined.values())))
        }
        self.statements: dict[int, Scaling | References] = {
            at: stated for at, text in notes.items() if (stated := scaling_in(text) or references_in(text))
        }
        others = {
            at: text
            for at, text in notes.items()
            if at not in self.equations and at not in self.statements and not is_remark(text)
        }
        valued = {at: row for at, row in kept.items() if row.value.strip() and at not in self.equations}
        self.formulas = formulas_in(others, dict(defined.values()), valued)
        self._in_formulas = {at for each in self.formulas for at in each.places}
        terms = (re.findall(r"(\w+) ?[,:=] ", text) for text in notes.values() if is_remark(text))
        self._terms = {term.upper() for each in terms for term in each}  # Those that a footnote defines.
        self.units = {at: split_off_unit(row.name)[1] for at, row in enumerate(rows)}  # Those in the names.
        self.meanings: dict[int, Meaning] = {}
        self.remarks: dict[int, str] = {}  # What the rows that give no number are.
        for at, (name, _) in defined.items():
            is_once = [each for each, _ in defined.values()].count(name) == 1
            users = (*self.equations, *self._in_formulas, *(each for each in self.remarks if each != at))
            if is_once and any(re.search(rf"=.*\b{name}\b", rows[each].name) for each in users):
                self.remarks[at] = f"Equation: {name} is read where it is used"
        self._find_meanings(rows)
        # Rows without a value whose parameter an equation gives, each with its fault if it has one.
        self.lenders: dict[int, tuple[Meaning, str]] = {}
        self._lend_units(rows)
        for formula in self.formulas:
            try:
                if not formula.fault:
                    tie(formula, rows, self.meanings)
            except CellError as error:
                formula.fault = str(error)
        self.covariate_units = self._find_units(notes)

    def _lend_units(self, rows: Sequence[PaperRow]) -> None:
        for at, meaning in self.meanings.items():
            if meaning.kind is not Kind.PARAMETER or rows[at].value.strip(" -–—"):
                continue
            unit, fault = rows[at].unit.strip(" -–—") or self.units[at], ""
            formulas = [each for each in self.formulas if each.parameter.symbols == meaning.symbols]
            equations = {
                place: each
                for place, each in self.equations.items()
                if each.typical and each.parameter.symbols == meaning.symbols
            }
            if not (formulas or equations):
                continue
            _, size, stated, _ = split_off_size(unit)
            for own in (*(each.unit for each in formulas), *(each.unit for each in equations.values())):
                if unit and own and not _is_same_unit(own, unit):
                    fault = f"This is in {unit}, but its equation is in {own}. Use one unit."
            for formula in formulas:
                if not (formula.unit or stated) and size in formula.covariates.values():
                    fault = f"It is not clear how {unit} follows {size}. Put the unit in the equation."
                formula.unit = formula.unit or unit
            self.equations |= {
                place: replace(each, unit=each.unit or unit) for place, each in equations.items()
            }
            self.lenders[at] = meaning, fault
        if self.lenders:
            self._find_meanings(rows)  # The θ of a typical value takes its equation's unit.
        for at in self.lenders:
            del self.meanings[at]

    def _covariates(self) -> set[str]:
        stated = (effect for each in self.equations.values() for effect, _ in each.effects)
        used = {name for each in self.formulas for name in each.covariates.values()}
        return used | {each.covariate for each in (*self.meanings.values(), *stated)} - {""}

    def _find_units(self, notes: dict[int, str]) -> dict[str, str]:
        units: dict[str, str] = {}
        for at, text in notes.items():
            stated = self.statements.get(at)
            if isinstance(stated, References):
                units |= {name: unit for name, (_, unit) in stated.values.items() if unit}
            elif (
                is_coding(text) and covariate_in(text.removeprefix("where ").split()[0]) in self._covariates()
            ):
                self.remarks[at] = "Note: which category is 1. Give it under Population"
                self.meanings.pop(at, None)
            elif is_remark(text):
                own = {
                    name: unit
                    for name, unit in covariate_units_in(text).items()
                    if name in self._covariates()
                }
                units |= own
                if own:
                    self.remarks[at] = "Note: " + ", ".join(
                        f"{name} is in {unit}" for name, unit in own.items()
                    )
        return units

    def _find_meanings(self, rows: Sequence[PaperRow]) -> None:
        by_equation: dict[str, tuple[Meaning, str]] = {}
        for equation in self.equations.values():
            by_equation[equation.typical.casefold()] = equation.parameter, equation.unit
            for effect, size in equation.effects:
                shared = by_equation.get(size.casefold(), (Meaning(None), ""))[0].symbols
                by_equation[size.casefold()] = replace(effect, symbols=(*shared, *effect.symbols)), ""
        section = None
        for at, row in enumerate(rows):
            if (
                not _has_numbers(row)
                and at not in (*self.equations, *self._in_formulas)
                and not is_remark(row.name)
            ):
                section = (heading := section_in(row.name)) or section
            else:
                heading = None
            if row.role == LEAVE_OUT:
                self.remarks[at] = "Left out"
            elif at in self.equations:
                self.units[at] = self.equations[at].unit
            elif at in self.statements or at in self.remarks or at in self._in_formulas:
                continue
            elif row.role:
                self.meanings[at] = self._by_role(row, section)
            elif _has_numbers(row):
                own = self._by_name(row, section)
                key = next((each for each in row_keys(row.name) if each and each in by_equation), None)
                if key and own.kind not in (Kind.SUBJECTS, Kind.OCCASIONS, Kind.PAIR, Kind.RESIDUAL):
                    stated, unit = by_equation[key]
                    own = _reconciled(own, stated)
                    self.units[at] = self.units[at] or unit
                self.meanings[at] = own
            elif cv_definition(row.name) and not says_it_differs(row.name.replace("multiplied", "")):
                self.remarks[at] = f"Note: a CV stands for {cv_definition(row.name)}"
            elif is_remark(row.name):
                self.remarks[at] = "Title or abbreviations: not used"
            elif could_change_model(row.name) or "=" in row.name:
                self.meanings[at] = Meaning(None)
            elif heading:
                self.remarks[at] = f"Heading: {_SECTIONS[heading.kind or Kind.PARAMETER]}"
            elif row != PaperRow():
                self.meanings[at] = meaning_of(row.name, section)

    def _by_name(self, row: PaperRow, section: Meaning | None) -> Meaning:
        name = row.name
        for stated in self.statements.values():
            if isinstance(stated, References) and stated.logarithm:
                name = re.sub(rf"_{stated.logarithm}$", f"_logt{next(iter(stated.values))}", name)
        meaning = meaning_of(name, section)
        is_term = meaning.other_words.upper() in self._terms | self._covariates()
        if is_term and meaning.symbols and not re.match(r"(?i)m?l\b", row.unit):
            meaning = meaning_of(f"effect of {name}", section)  # As in θCL,GA.
        # A row with a unit has left a section on variability.
        if row.unit.strip(" %") and row.value.strip() and meaning.kind in (Kind.SUBJECTS, Kind.OCCASIONS):
            meaning = meaning_of(name)
        # An equation that was not understood may hold more than its name says.
        is_formula = "=" in name and (not meaning.reference or re.search(r"=.*[θβ×*^+]", name))
        described = split_off_unit(name)[0]
        says_more = says_it_differs(described) or re.search(r"\d[ -]?(kg|%)", described)
        has_size = meaning.reference or split_off_size(row.unit)[1]
        is_narrowed = meaning.kind is Kind.PARAMETER and says_more and not has_size
        return Meaning(None) if is_formula or is_narrowed else meaning

    @staticmethod
    def _by_role(row: PaperRow, section: Meaning | None) -> Meaning:
        own, given = meaning_of(row.name, section), meaning_of(row.role)
        if row.role.startswith("Covariate effect"):
            symbols = meaning_of(row.role.split()[-1]).symbols
            covariate = own.covariate or covariate_in(row.name)
            return replace(own, kind=Kind.COVARIATE, symbols=symbols, covariate=covariate)
        return replace(given, scale=own.scale or meaning_of(f"IIV CL {row.name}", section).scale)
