"""The regimens that the dose finder tries. Each is the reference's dosing table with some cells retyped.

They are read like any other regimen, so one that is added to the project gives the figure that was shown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.dosing.regimen import Series, Sizing, even_interval, joined
from etascope.language.model import Model
from etascope.metrics.windows import STEADY
from etascope.project.document import Project, RegimenEntry
from etascope.project.reading.dose_rows import read_series
from etascope.project.reading.population_rows import covariate_names
from etascope.project.reading.problems import CellReader
from etascope.project.reading.regimen_rows import Arm, read_arm
from etascope.project.study import Study

REPEATING, EVERY_DOSE = "Repeating doses", "Every dose"


@dataclass(frozen=True)
class Candidate:
    dose: float
    interval: float
    infusion: float
    dose_text: str
    schedule_text: str
    regimen: RegimenEntry

    @property
    def name(self) -> str:
        return f"{self.dose_text} {self.schedule_text}".strip()

    def arm(self, study: Study) -> Arm:
        index = study.reference.index
        cells = CellReader(
            study.project.having(("regimens", index), self.regimen.having(("name",), self.name))
        )
        arm = read_arm(cells, index, study.model, covariate_names(study.project, study.model))
        if cells.problems:
            raise EtascopeError(f"{self.name} cannot be given. {next(iter(cells.problems.values())).cause}")
        return arm


def row_choices(project: Project) -> list[str]:
    """What the finder can vary, besides the repeating doses."""
    doses = project.regimens[min(project.reference, len(project.regimens) - 1)].doses
    rows = [f"Row {index + 1}" for index, row in enumerate(doses) if not row.is_blank]
    return [EVERY_DOSE, *rows] if len(rows) > 1 else []


@dataclass(frozen=True, eq=False)
class Varied:
    """The rows of the reference regimen that the candidates replace."""

    study: Study
    rows: dict[int, list[Series]]  # A row has one series for each of its cycles.
    kept: tuple[int, ...]  # The other rows that give a dose.

    @classmethod
    def of(cls, study: Study) -> "Varied":
        project, model, cells = study.project, study.model, CellReader(study.project)
        rows = {
            int(at[-1]): read_series(cells, at, row, model, covariate_names(project, model), Sizing())
            for at, row in cells.rows(("regimens", study.reference.index, "doses"))
        }
        rows = {index: series for index, series in rows.items() if series and series[0].count}
        if not rows:
            raise EtascopeError(f"{study.reference.name} has no dose to vary.")
        wanted = project.finder.vary.strip()
        if wanted in ("", EVERY_DOSE):
            repeating = [index for index, series in rows.items() if _repeats(series, study.reference)]
            chosen = repeating if repeating and not wanted else list(rows)
        elif not (chosen := [index for index in rows if wanted == f"Row {index + 1}"]):
            raise EtascopeError(
                f"{study.reference.name} has no dose in {wanted.lower()}. Choose what to vary."
            )
        return cls(study, {index: rows[index] for index in chosen}, tuple(sorted(rows.keys() - chosen)))

    @property
    def regimen(self) -> RegimenEntry:
        return self.study.project.regimens[self.study.reference.index]

    @property
    def series(self) -> list[Series]:
        return sorted((each for own in self.rows.values() for each in own), key=lambda each: each.time)

    @property
    def is_constant_infusion(self) -> bool:
        return all(each.is_steady and not each.interval for each in self.series)

    @property
    def interval(self) -> float:
        """Zero unless the doses could be one row: evenly spaced, and all by the same route."""
        series = self.series
        if len({each.compartment for each in series}) > 1:
            return 0.0
        return series[0].interval if len(series) == 1 and series[0].is_steady else even_interval(series)

    @property
    def dose_unit(self) -> str:
        """As it was typed in the finder. Bare numbers are for the same measure of size as the rows."""
        model, per = self.study.model, self.study.search.per
        if self.is_constant_infusion:
            return f"{model.unit('dosing')}/{model.unit('time') or 'time'}"
        if per is None:
            pers = {self.regimen.doses[index].amount.partition("/")[2].strip() for index in self.rows}
            if len({each.casefold() for each in pers}) > 1:
                raise EtascopeError(
                    "Some rows to vary are flat doses and some go by size. Type a unit after the doses."
                )
            per = pers.pop()
        return f"{model.unit('dosing')}/{per}" if per else model.unit("dosing")

    def describe(self) -> str:
        """Which doses the candidates replace, and which stay."""
        unit, series = self.study.model.unit("time"), self.series
        first, last = format_number(series[0].time), format_number(max(each.last for each in series))
        span = f"at {first}" if first == last else f"from {first} to {last}"
        words = f"Varied: {'the dose' if first == last else 'every dose'} of {self.study.reference.name}"
        words = f"{words} {span} {unit}".strip()
        if self.kept:
            kept = [self.regimen.doses[index] for index in self.kept]
            words += (
                f" in {'row' if len(self.rows) == 1 else 'rows'} {', '.join(str(i + 1) for i in self.rows)}"
            )
            words += f". Kept: {', '.join(f'{row.amount} at {row.time}' for row in kept[:3])}"
            words += ", and more" if len(kept) > 3 else ""
        return f"{words}."

    def candidates(self) -> Iterator[Candidate]:
        search, first = self.study.search, self.series[0]
        # At steady state it does not matter how many doses there are, so one dose can stand for a series.
        is_steady = all(each.question.window.name == STEADY for each in self.study.targets)
        if search.intervals and not (self.interval or (is_steady and self.series == [first])):
            raise EtascopeError(
                "To try other intervals, the doses to vary must repeat at one interval and by one route. "
                "Choose one such row under Vary, or empty Intervals."
            )
        doses, unit = search.doses, self.dose_unit
        if "/" not in unit and len({replace(each.sizing, covariate="") for each in self.series}) == 1:
            doses = tuple(dict.fromkeys(first.sizing.practical(np.array(doses)).tolist()))  # As it is given.
        for interval, infusion, dose in product(
            search.intervals or [self.interval], search.infusions or [first.duration], doses
        ):
            if infusion <= interval or not (interval and (search.intervals or search.infusions)):
                yield self.candidate(dose, interval, infusion)

    def candidate(self, dose: float, interval: float, infusion: float) -> Candidate:
        search, model = self.study.search, self.study.model
        unit = self.dose_unit
        dose_text = f"{format_number(dose)}{'' if unit.startswith('/') else ' '}{unit}".strip()
        cells = {"infusion" if self.is_constant_infusion else "amount": dose_text}
        words = [f"every {_time(interval, model)}"] if interval else []
        if search.infusions and not self.is_constant_infusion:
            cells["infusion"] = format_number(infusion) if infusion else ""
            words.append(f"over {_time(infusion, model)}" if infusion else "as a bolus")
        rows = dict(enumerate(self.regimen.doses))
        rows |= {index: rows[index].model_copy(update=cells) for index in self.rows}
        if interval != self.interval:
            # One row takes the place of them all, and lasts as long as they do.
            count = max(round(sum(each.count for each in self.series) * self.interval / interval), 2)
            earliest = min(self.rows, key=lambda index: self.rows[index][0].time)
            schedule = {"interval": format_number(interval), "count": str(count), "cycle": "", "cycles": ""}
            rows[earliest] = rows[earliest].model_copy(update=schedule)
            rows = {index: row for index, row in rows.items() if index == earliest or index not in self.rows}
        regimen = self.regimen.model_copy(update={"doses": tuple(rows.values()), "changes": ()})
        return Candidate(dose, interval, infusion, dose_text, " ".join(words), regimen)


def _time(value: float, model: Model) -> str:
    return f"{format_number(value)} {model.unit('time')}".strip()


def _repeats(row: list[Series], arm: Arm) -> bool:
    """A row of one dose repeats too, if it is one of a run of like doses."""
    first = row[0]
    if len(row) > 1 or first.count > 1 or first.is_steady:
        return True
    return any(
        each.count > 1
        and (each.amount, each.compartment) == (first.amount, first.compartment)
        and first.times[0] in each.times
        for each in joined(arm.planned.series)
    )
