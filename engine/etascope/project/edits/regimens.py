"""Edits of the list of regimens, and of single doses."""

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.project.checks import study_of
from etascope.project.document import ChangeRow, Project, RegimenEntry, next_id
from etascope.project.reading.quantities import parse_time
from etascope.project.reading.regimen_rows import SKIP

MAX_REGIMENS = 24


def _free_name(project: Project, wanted: str) -> str:
    taken = {regimen.name for regimen in project.regimens}
    numbered = (f"{wanted} ({number})" for number in range(2, len(taken) + 2))
    return next(name for name in (wanted, *numbered) if name not in taken)


def add_regimen(project: Project, regimen: RegimenEntry) -> Project:
    if len(project.regimens) >= MAX_REGIMENS:
        raise EtascopeError(f"A project can have {MAX_REGIMENS} regimens. Delete one first.")
    name = _free_name(project, regimen.name)
    added = regimen.model_copy(update={"id": next_id(project.regimens), "name": name, "hidden": False})
    return project.having(("regimens",), (*project.regimens, added))


def duplicate_regimen(project: Project, index: int) -> Project:
    return add_regimen(
        project, project.regimens[index].having(("name",), f"Regimen {len(project.regimens) + 1}")
    )


def rename_regimen(project: Project, index: int, name: str) -> Project:
    name = " ".join(name.split())
    if not name or name == project.regimens[index].name:
        return project
    old, new = project.regimens[index].name, _free_name(project, name)
    skipped = tuple(new if each == old else each for each in project.export.skip)
    return project.having(("regimens", index, "name"), new).having(("export", "skip"), skipped)


def _check_others_shown(project: Project, index: int) -> None:
    if all(regimen.hidden for other, regimen in enumerate(project.regimens) if other != index):
        raise EtascopeError("One regimen must stay in view.")


def hide_regimen(project: Project, index: int, hidden: bool) -> Project:
    if hidden:
        _check_others_shown(project, index)
    return project.having(("regimens", index, "hidden"), hidden)


def delete_regimen(project: Project, index: int) -> Project:
    _check_others_shown(project, index)
    reference = 0 if project.reference == index else project.reference - (project.reference > index)
    return project.having(("regimens",), project.regimens[:index] + project.regimens[index + 1 :]).having(
        ("reference",), reference
    )


def change_dose(project: Project, index: int, time: float, new_time: float | None) -> Project:
    """Move the dose that is now given at `time`; with None, skip it."""
    unit, regimen = study_of(project).model.unit("time"), project.regimens[index]
    cells = {"amount": SKIP} if new_time is None else {"time": format_number(new_time)}

    def is_at(text: str) -> bool:
        return bool(text.strip()) and abs(parse_time(text, unit) - time) <= 1e-9 * max(abs(time), 1)

    for place, change in enumerate(regimen.changes):
        if is_at(change.time if change.time.strip() else change.planned):
            return project.having(("regimens", index, "changes", place), change.model_copy(update=cells))
    for place, row in enumerate(regimen.doses):
        if new_time is not None and is_at(row.time) and not row.interval.strip() and not row.cycles.strip():
            return project.having(("regimens", index, "doses", place, "time"), format_number(new_time))
    added = ChangeRow(planned=format_number(time), **cells)
    return project.having(("regimens", index, "changes"), (*regimen.changes, added))
