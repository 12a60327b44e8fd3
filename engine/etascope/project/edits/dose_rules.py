"""Adjustment rules without their syntax: an action as a choice and a number, and the rules for a range."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, is_number
from etascope.dosing.rows import MAX_DOSES
from etascope.language.reading.reader import parse_model
from etascope.project.document import Project, RuleRow
from etascope.project.edits.regimens import read_rows
from etascope.project.reading.dose_rows import calendar_of
from etascope.project.reading.problems import limited
from etascope.project.reading.quantities import parse_percent, parse_quantity
from etascope.project.regimen_names import regimen_names

_HOLD, _KEEP, _THEN = "Hold", "Keep", "Hold, then "
# What is written before and after the number, and the number to start from.
_CHANGES = {
    "Raise by %": ("+", "%", "25"),
    "Lower by %": ("-", "%", "25"),
    "Raise by amount": ("+", "", ""),
    "Lower by amount": ("-", "", ""),
    "Set to": ("= ", "", ""),
    "Multiply by": ("×", "", "2"),
}
ACTIONS = (*_CHANGES, _HOLD, f"{_THEN}lower by %", f"{_THEN}lower by amount", _KEEP)
_ACTION = re.compile(r"(hold\b[,;]?(?: then| and)? ?)?([-+−=×x*]?) ?([\d.,][^%]*?)? ?(%?)", re.IGNORECASE)
_MOST_VISITS = 8  # Of those that are suggested.


def split_action(text: str) -> tuple[str, str]:
    """The choice and the number of a rule's action. Text that is no action is returned whole."""
    if not (match := _ACTION.fullmatch(text.strip())):
        return text, ""
    holds, sign, size, percent = match.groups("")
    if not sign:
        return (text, "") if holds and size else (_HOLD if holds else "", size + percent)
    marks = {"−": "-", "=": "= ", "x": "×", "*": "×"}.get(sign.casefold(), sign), percent
    choice = next((name for name, each in _CHANGES.items() if each[:2] == marks), None)
    if choice is None:
        return text, ""
    return _THEN + choice.lower() if holds else choice, size


def _written(choice: str, size: str) -> str:
    change = _CHANGES.get(choice.removeprefix(_THEN).capitalize())
    if change is None:
        return choice or size
    return f"{'Hold, ' if choice.startswith(_THEN) else ''}{change[0]}{size.strip(' %')}{change[1]}"


def with_choice(action: str, choice: str) -> str:
    """The number stays if it is of the same kind. So 25% never becomes 25 mg."""
    old, size = split_action(action)
    choice = next((each for each in ACTIONS if each.casefold() == choice.casefold()), choice)
    change = _CHANGES.get(choice.removeprefix(_THEN).capitalize())
    if change and not (size and (not old or size_unit(old, "dose") == size_unit(choice, "dose"))):
        size = change[2]
    return with_size(_written(choice, size), size) if change and size else _written(choice, "")


def with_size(action: str, size: str) -> str:
    """A unit that is typed after the number decides between a percentage and an amount."""
    choice = split_action(action)[0]
    if choice not in ACTIONS[:-1] and not choice.startswith(_THEN):
        return size
    if choice == _HOLD:
        return f"Hold, {size}" if size else action
    if size.endswith("%"):
        choice = choice.replace("amount", "%")
        if not choice.endswith("%"):
            return _written(choice, size) + "%"
    elif size and not is_number(size):
        choice = choice.replace("%", "amount")
    return _written(choice, size)


def size_unit(choice: str, dose_unit: str) -> str:
    return "%" if choice.endswith("%") else "" if choice.casefold().endswith("multiply by") else dose_unit


@dataclass(frozen=True)
class RangeEntry:
    """As typed: lower the dose above the range, and raise it below."""

    visits: str
    output: str
    low: str
    high: str
    step: str  # In per cent, unless it has a unit.
    hold_above: str = ""


def suggested_range(project: Project, index: int) -> RangeEntry:
    """Visits spread over the regimen, and the first range among the project's questions."""
    model, end = parse_model(project.model), (precedent := read_rows(project, project.regimens[index])[0]).end
    visits = ""
    if interval := precedent.interval:
        doses = round(min(end / interval, MAX_DOSES))
        step = interval * next(
            (each for each in (1, 2, 4, 7, 14, 28) if doses <= each * _MOST_VISITS), doses // _MOST_VISITS
        )
        last = step * ((end - interval / 2) // step)
        visits = (
            f"{format_number(step)} to {format_number(last)} by {format_number(step)}"
            if last > step
            else format_number(step)
        )
    asked = [
        (project.view.output, project.exposure.level),
        *((row.output, row.level) for row in project.targets.rows),
    ]
    levels = [level for output, level in asked if output.strip() in ("", model.outputs[0].name)]
    found = next(filter(None, (re.fullmatch(r"\s*(\S+) to (\S+)\s*", each) for each in levels)), None)
    low, high = found.groups() if found else ("", "")
    return RangeEntry(visits, model.outputs[0].name, low, high, "20")


def adjust_to_range(project: Project, indices: Iterable[int], entry: RangeEntry) -> Project:
    """Replace the rules of these regimens."""
    model = parse_model(project.model)

    def level(text: str) -> float:
        return parse_quantity(text, model.unit(entry.output))

    if not (entry.visits.strip() and entry.low.strip() and entry.high.strip() and entry.step.strip()):
        raise EtascopeError("The visits, both ends of the range and the step are needed.")
    high = limited(level, "The range's upper end", above=level(entry.low))(entry.high)
    step = entry.step.strip()
    if is_number(step) or step.endswith("%"):
        step = f"{format_number(limited(parse_percent, 'The step', above=0, most=100)(step))}%"
    else:
        limited(lambda text: parse_quantity(text, model.unit("dosing")), "The step", above=0)(step)
    rules = [RuleRow(above=entry.high, action=f"-{step}"), RuleRow(below=entry.low, action=f"+{step}")]
    if entry.hold_above.strip():
        limited(level, "The level at which to hold", least=high)(entry.hold_above)
        rules.insert(0, RuleRow(above=entry.hold_above, action=f"Hold, -{step}"))
    rules[0] = rules[0].having(("visits",), entry.visits)
    output = "" if entry.output == model.outputs[0].name else entry.output
    for index in indices:
        regimen = project.regimens[index]
        calendar_of(regimen, model).times(entry.visits)
        if any(row.start.strip() for row in regimen.doses):
            raise EtascopeError(
                f"Rules need listed doses, and {regimen_names(project)[index]} has a steady state or a reset."
            )
        project = project.having(
            ("regimens", index, "rules"), tuple(row.having(("output",), output) for row in rules)
        )
    return project
