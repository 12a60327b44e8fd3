"""A regimen's doses as they were read, from which a new row or prescription takes what it leaves unsaid."""

from collections.abc import Sequence
from dataclasses import dataclass

from etascope.dosing.regimen import Series, Start
from etascope.project.document import DoseRow


@dataclass(frozen=True)
class Precedent:
    """The regimen that fills in what is unsaid: its rows that give a dose, each with its cycles, by time."""

    rows: Sequence[tuple[DoseRow, Sequence[Series]]]

    @property
    def end(self) -> float:
        """Of the last dosing interval or cycle. Zero if nothing repeats."""
        ends = [0.0]
        for _, (first, *later) in self.rows:
            if later:
                ends.append(later[-1].time + later[0].time - first.time)
            elif first.interval:
                ends.append(first.last + first.interval)
        return max(ends)

    @property
    def last(self) -> float:
        """The time of the last dose."""
        return max((cycles[-1].last for _, cycles in self.rows), default=0.0)

    @property
    def load(self) -> DoseRow | None:
        return self.rows[0][0] if len(self.rows) > 1 and not self.rows[0][1][0].interval else None

    @property
    def interval(self) -> float:
        return self.rows[-1][1][0].interval if self.rows else 0.0

    @property
    def is_steady(self) -> bool:
        return len(self.rows) == 1 and self.rows[0][1][0].start is Start.STEADY
