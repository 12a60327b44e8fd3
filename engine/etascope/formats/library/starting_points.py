"""A model as the start of a task: its regimens as lines of text, and values for the covariates it lacks."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.population.usual_covariates import usual_covariate
from etascope.project.document import Project, RegimenEntry
from etascope.project.edits.model import add_missing_covariates
from etascope.project.edits.regimen_lines import read_together
from etascope.project.edits.regimens import add_regimen, delete_regimen, prescription_of


class LineError(EtascopeError):
    """The faults in several typed lines, which are counted from zero."""

    def __init__(self, causes: Mapping[int, str]) -> None:
        super().__init__("\n".join(f"Line {line + 1}: {cause}" for line, cause in causes.items()))
        self.lines = tuple(causes)


def regimen_lines(project: Project) -> list[str]:
    """The regimens in view that give a dose, as prescriptions."""
    lines = (prescription_of(project, at) for at, each in enumerate(project.regimens) if not each.hidden)
    return [line for line in lines if line]


def lines_to_compare(project: Project) -> list[str]:
    """The project's regimens; beside a single one, the same with one and a half times the dose."""
    lines = regimen_lines(project)
    if len(lines) == 1:
        larger = re.sub(r"^\d+(\.\d+)?", lambda found: format_number(1.5 * float(found[0]), 3), lines[0])
        with suppress(EtascopeError):
            add_regimen(project, larger)
            return list(dict.fromkeys([*lines, larger]))
    return lines


def read_lines(project: Project, lines: Sequence[str]) -> dict[int, RegimenEntry | EtascopeError]:
    """The regimen or the fault of each line that is not empty. An unchanged line gives the project's own."""
    spare = {at: prescription_of(project, at) for at, each in enumerate(project.regimens) if not each.hidden}
    typed: dict[int, str | RegimenEntry] = {}
    for number, line in enumerate(" ".join(each.split()) for each in lines):
        kept = next((at for at, text in spare.items() if line and text == line), None)
        if kept is not None:
            del spare[kept]
            typed[number] = project.regimens[kept]
        elif line:
            typed[number] = line
    return dict(zip(typed, read_together(project, list(typed.values())), strict=True))


def with_regimen_lines(project: Project, lines: Sequence[str]) -> Project:
    """The project with these regimens in view. One with an unchanged line stays as it is."""
    if not (read := read_lines(project, lines)):
        raise LineError({0: "Type a regimen, such as 500 mg q12h for 7 days."})
    spare = {at: each for at, each in enumerate(project.regimens) if not each.hidden}
    order, faults = [], {}
    for number, regimen in read.items():
        if isinstance(regimen, EtascopeError):
            faults[number] = str(regimen)
        elif (kept := next((at for at, each in spare.items() if each is regimen), None)) is not None:
            order.append(spare.pop(kept).id)
        else:
            try:
                project = add_regimen(project, regimen)
                order.append(project.regimens[-1].id)
            except EtascopeError as error:
                faults[number] = str(error)
    if faults:
        raise LineError(faults)
    reference = project.regimens[min(project.reference, len(project.regimens) - 1)].id
    for at in sorted(spare, reverse=True):
        project = delete_regimen(project, at)
    ids = [*order, *(each.id for each in project.regimens if each.id not in order)]
    regimens = tuple(sorted(project.regimens, key=lambda each: ids.index(each.id)))
    return project.model_copy(
        update={"regimens": regimens, "reference": ids.index(reference) if reference in ids else 0}
    )


def _assumed_value(model: Model, name: str) -> str:
    """Where the text centres the covariate, or a standard adult's value, or 0 for a switch."""
    code, own = re.sub("#.*", "", model.text), rf"(?<![\w.]){re.escape(name)}(?![\w.])"
    if categories := model.covariates[name].categories:
        return categories[0]
    if centred := re.search(rf"\( *{own} *[/-] *(\d+\.?\d*) *\)", code):
        return centred[1]
    if (usual := usual_covariate(name)) and usual.reference:
        return usual.reference
    is_switch = re.search(rf"{own} *[=!]=|\^ *{own}|\+[^\n()]*\* *{own}|exp\([^\n()]*\* *{own}", code)
    return "0" if is_switch and not model.covariates[name].hint else ""


def with_assumed_covariates(project: Project) -> tuple[Project, str]:
    """The project with a likely value for each covariate that lacks one, and a note that lists them."""
    try:
        model = parse_model(project.model)
    except EtascopeError:
        return project, ""
    filled, assumed = add_missing_covariates(project), {}
    for at, row in enumerate(filled.population.covariates):
        is_blank = row.name in model.covariates and row.distribution == "Fixed" and not row.value.strip()
        if is_blank and (value := _assumed_value(model, row.name)):
            filled, assumed[row.name] = filled.having(("population", "covariates", at, "value"), value), value
    if not assumed:
        return filled, ""
    values = ", ".join(f"{name} = {value}" for name, value in assumed.items())
    note = f"The file has no covariate values, so these were assumed: {values}. Change them under Population."
    return filled.having(("about",), f"{note} {project.about}".strip()), note
