"""What the dose finder found, and which regimen is best."""

from collections.abc import Sequence
from dataclasses import dataclass

from etascope.analyses.answer import Answer
from etascope.analyses.dose_finder.candidates import Candidate
from etascope.analyses.shared.share_cells import ShareRow, as_text, share_cells
from etascope.metrics.statistics import Shares, Summary
from etascope.project.document import RegimenEntry


@dataclass(frozen=True)
class TargetMeasure:
    """A measure on which one target or several set limits."""

    heading: str
    target: int  # The first of them.
    limits: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Banded:
    """One regimen that gives each stratum its own dose."""

    regimen: RegimenEntry
    chosen: dict[int, int]  # The candidate that each stratum gets.
    words: str  # What it gives to whom.
    departures: tuple[str, ...] = ()  # For each stratum that does not get its best regimen: what that costs.


@dataclass(frozen=True)
class Rival:
    """A candidate that might be a stratum's best after all, with more subjects."""

    candidate: int
    stratum: int
    is_near_goal: bool  # It might also reach the goal. Otherwise none does, and it is level with the best.
    gap: float  # In points, to the goal or to the best.
    variance: float  # Of one subject's part in that gap.


@dataclass(frozen=True, eq=False, kw_only=True)
class FinderAnswer(Answer):
    """Its tables are of the best regimens, and of all. Its figures are the map, and each stratum's doses."""

    candidates: tuple[Candidate, ...] = ()
    strata: tuple[str, ...] = ()
    covariate: str = ""  # By which they are split.
    shares: tuple[tuple[Shares, ...], ...] = ()  # By candidate and stratum.
    summaries: Sequence[Sequence[Sequence[Summary]]] = ()  # By candidate, stratum and target.
    measures: tuple[TargetMeasure, ...] = ()
    best: tuple[int | None, ...] = ()  # For each stratum. None where no regimen puts anybody on target.
    rivals: tuple[Rival, ...] = ()
    bands: Banded | None = None  # Where the subjects are split, and dose bands can say it.
    why_no_bands: str = ""  # Where they are split, and bands cannot.
    dose_unit: str = ""
    goal: float = 0.0
    has_sides: bool = True  # False with several targets.
    unsolved_heading: str = ""
    suggestions: tuple[str, ...] = ()  # Lines for `add_target`, while there is no target.

    @property
    def filled(self) -> list[int]:
        """The strata that have subjects."""
        return [stratum for own in self.shares[:1] for stratum, each in enumerate(own) if each.count]

    @property
    def doses(self) -> list[float]:
        return sorted({each.dose for each in self.candidates})

    @property
    def schedules(self) -> dict[str, list[int]]:
        """The candidates of each schedule, by rising dose."""
        found: dict[str, list[int]] = {each.schedule_text: [] for each in self.candidates}
        for index, each in sorted(enumerate(self.candidates), key=lambda pair: pair[1].dose):
            found[each.schedule_text].append(index)
        return found

    @property
    def grid(self) -> list[list[tuple[int, int]]]:
        """The candidate and the stratum of each cell of the map, by row and then column."""
        schedules = self.schedules.values()
        return [[(index, stratum) for index in own] for stratum in self.filled for own in schedules]

    @property
    def rows(self) -> list[ShareRow]:
        return [self.cells(index, each) for each in self.filled for index in range(len(self.candidates))]

    def cells(self, index: int | None, stratum: int) -> ShareRow:
        row: ShareRow = {"Stratum": self.strata[stratum]} if len(self.strata) > 1 else {}
        if index is None:
            return row | {"Regimen": "None"}
        found = self.shares[index][stratum]
        cells = share_cells(found, has_sides=self.has_sides, unsolved_heading=self.unsolved_heading)
        return row | {"Regimen": self.candidates[index].name, **cells, "Subjects": found.count}

    def row(self, index: int | None, stratum: int) -> dict[str, str]:
        """A candidate's row of a table."""
        return as_text(self.cells(index, stratum))


def best_of(
    candidates: Sequence[Candidate], results: Sequence[Shares], goal: float, *, highest: bool
) -> int | None:
    """Of those that reach the goal, the least or the most drug, then the least bother; or the top share."""

    def rank(index: int) -> tuple[float, ...]:
        each, within = candidates[index], results[index].within
        daily = round(each.dose / (each.interval or 1), 12)
        return -min(within, goal), -daily if highest else daily, -each.interval, each.infusion, -within

    return min(range(len(candidates)), key=rank) if any(each.within > 0 for each in results) else None
