"""What each row of a parameter table is: by the user's word, by an equation, or by its name and section."""

from collections.abc import Sequence
from dataclasses import replace

from etascope.core.numbers import is_number
from etascope.formats.tables.paper.cells import split_off_unit
from etascope.formats.tables.paper.equations import equation_in, row_key
from etascope.formats.tables.paper.estimates import cv_definition
from etascope.formats.tables.paper.names import Kind, Meaning, covariate_in, is_remark, meaning_of, section_in
from etascope.formats.tables.paper.rows import PaperRow

LEAVE_OUT = "Leave out"
_SECTIONS = {
    Kind.PARAMETER: "typical values",
    Kind.SUBJECTS: "variability between subjects",
    Kind.OCCASIONS: "variability between occasions",
    Kind.PAIR: "correlations",
    Kind.RESIDUAL: "residual error",
    Kind.COVARIATE: "covariate effects",
}


class RowRoles:
    """Each mapping is by the row's index."""

    def __init__(self, rows: Sequence[PaperRow]) -> None:
        self.equations = {
            at: found for at, row in enumerate(rows) if not row.role and (found := equation_in(row.name))
        }
        self.units = {at: split_off_unit(row.name)[1] for at, row in enumerate(rows)}  # Those in the names.
        self.meanings: dict[int, Meaning] = {}
        self.remarks: dict[int, str] = {}  # What the rows that give no number are.
        self._find_meanings(rows)

    def _find_meanings(self, rows: Sequence[PaperRow]) -> None:
        by_equation: dict[str, tuple[Meaning, str]] = {}
        for equation in self.equations.values():
            by_equation[equation.typical] = equation.parameter, equation.unit
            for effect, size in equation.effects:
                shared = by_equation[size][0].symbols if size in by_equation else ()
                by_equation[size] = replace(effect, symbols=(*shared, *effect.symbols)), ""
        section = None
        for at, row in enumerate(rows):
            has_numbers = bool(row.value.strip() or row.variability.strip())
            if row.role == LEAVE_OUT:
                self.remarks[at] = "Left out"
            elif at in self.equations:
                equation = self.equations[at]
                is_typical = has_numbers or is_number(equation.typical)
                self.meanings[at] = equation.parameter if is_typical else Meaning(None)
                self.units[at] = equation.unit
            elif row.role:
                self.meanings[at] = self._by_role(row, section)
            elif has_numbers and row_key(row.name) in by_equation:
                self.meanings[at], unit = by_equation[row_key(row.name)]
                self.units[at] = self.units[at] or unit
            elif has_numbers:
                # A row with a unit has left a section on variability.
                is_typical = bool(row.unit.strip(" %") and row.value.strip())
                meaning = meaning_of(row.name, section)
                if is_typical and meaning.kind in (Kind.SUBJECTS, Kind.OCCASIONS):
                    meaning = meaning_of(row.name)
                self.meanings[at] = Meaning(None) if "=" in row.name and not meaning.reference else meaning
            elif cv_definition(row.name):
                self.remarks[at] = f"Note: a CV stands for {cv_definition(row.name)}"
            elif is_remark(row.name):
                self.remarks[at] = "Title or abbreviations: not used"
            elif heading := section_in(row.name):
                section = heading
                self.remarks[at] = f"Heading: {_SECTIONS[heading.kind or Kind.PARAMETER]}"
            elif row != PaperRow():
                self.meanings[at] = meaning_of(row.name, section) if "=" not in row.name else Meaning(None)

    @staticmethod
    def _by_role(row: PaperRow, section: Meaning | None) -> Meaning:
        own, given = meaning_of(row.name, section), meaning_of(row.role)
        if row.role.startswith("Covariate effect"):
            symbols = meaning_of(row.role.split()[-1]).symbols
            covariate = own.covariate or covariate_in(row.name)
            return replace(own, kind=Kind.COVARIATE, symbols=symbols, covariate=covariate)
        return replace(given, scale=own.scale or meaning_of(f"IIV CL {row.name}", section).scale)
