"""A regimen in a pharmacologist's terms, and the event table that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from etascope.arrays import Array
from etascope.dosing.clock import as_written
from etascope.dosing.events import Events, Evid, build_events


class Start(StrEnum):
    """What the body holds when a series begins."""

    PLAIN = ""
    STEADY = "Steady state"
    ADD_STEADY = "Add steady state"
    RESET = "Reset"


@dataclass(frozen=True)
class Series:
    """`count` doses, `interval` apart. `rate` and `duration` are NONMEM's RATE and rxode2's DUR."""

    time: float
    amount: float
    compartment: int = 0
    rate: float = 0.0
    duration: float = 0.0
    interval: float = 0.0
    count: int = 1  # Zero for a reset alone.
    start: Start = Start.PLAIN

    @property
    def last(self) -> float:
        return self.time + self.interval * max(self.count - 1, 0)

    def items(self) -> dict[str, float]:
        steady = {Start.STEADY: 1, Start.ADD_STEADY: 2}.get(self.start, 0)
        if not self.count:
            return {"TIME": self.time, "EVID": Evid.RESET}
        return {
            "TIME": self.time,
            "EVID": Evid.RESET_AND_DOSE if self.start is Start.RESET else Evid.DOSE,
            "AMT": self.amount,
            "CMT": self.compartment + 1,
            "RATE": self.rate,
            "DUR": self.duration,
            "II": self.interval if steady or self.count > 1 else 0,
            "ADDL": self.count - 1,
            "SS": steady,
        }


def design(regimen: Sequence[Series], sampling: Array, outputs: Sequence[int] = (0,)) -> Events:
    """The doses, and a sample of each output at each time. A sample at a dose's time follows the dose."""
    # What wipes the state goes first, so that it cannot wipe another dose of the same time.
    rows = [
        each.items()
        for each in sorted(regimen, key=lambda each: each.start not in (Start.RESET, Start.STEADY))
    ]
    samples = {"TIME": np.repeat(sampling, len(outputs)), "DVID": np.tile(np.add(outputs, 1), len(sampling))}
    samples["EVID"] = np.zeros(len(samples["TIME"]))
    blank = np.full(len(samples["TIME"]), np.nan)
    columns = {
        item: np.concatenate([[row.get(item, np.nan) for row in rows], samples.get(item, blank)])
        for item in dict.fromkeys([*samples, *(item for row in rows for item in row)])
    }
    order = np.argsort(as_written(columns["TIME"]), kind="stable")
    columns["TIME"][order] = np.maximum.accumulate(columns["TIME"][order])
    return build_events({item: column[order] for item, column in columns.items()}, source="Event")
