"""Which subjects of the study data were given the same doses."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing.events import Events, Evid, categorise
from etascope.dosing.regimen import Series, design
from etascope.project.document import StoredTable
from etascope.project.edits.study_data import first_course, kept_events

_MAX_DOSES = 100_000  # Of one subject. Longer histories match nothing.


def _items(events: Events, compartments: Sequence[str], default: int) -> Array:
    """A row of numbers for each row of the table, however its compartment or its infusion is written."""
    numbers = {"": default, "0": default}
    for index, name in enumerate(compartments):
        numbers |= {name.casefold(): index, str(index + 1): index}
    labels, codes = categorise(events["CMT"])
    target = np.array([numbers.get(label.casefold(), -1) for label in labels])[codes] * events.is_dose
    rate = np.divide(events["AMT"], events["DUR"], out=events["RATE"].copy(), where=events["DUR"] > 0)
    plain = [events[item] for item in ("TIME", "EVID", "AMT", "SS", "II", "ADDL")]
    return np.column_stack([*plain, target, rate])


def _one_by_one(items: Array) -> Array:
    """With ADDL written out, in the order of time."""
    counts = items[:, 5].astype(np.intp) + 1
    if counts.sum() > _MAX_DOSES:
        return np.full((1, items.shape[1]), np.nan)
    doses = np.repeat(items, counts, axis=0)
    time, evid, _, steady, interval, more = doses.T[:6]
    turn = np.arange(len(doses)) - np.repeat(np.cumsum(counts) - counts, counts)
    time[:] = np.round(time + turn * interval, 9)
    evid[turn > 0], steady[turn > 0], more[:] = Evid.DOSE, 0, 0
    interval[steady == 0] = 0
    return np.asarray(doses[np.lexsort(doses.T[::-1])])


def _histories(events: Events, compartments: Sequence[str], default: int) -> tuple[list[Array], Array]:
    """Each subject's doses and resets on their first clock, and the time of their last sample on it."""
    course = first_course(events)
    rows = np.flatnonzero(course & (events.is_dose | events.is_reset))
    ends = np.full(len(events.bounds) - 1, -np.inf)
    sampled = course & (events["EVID"] == Evid.OBSERVATION)
    np.maximum.at(ends, events.owner[sampled], events["TIME"][sampled])
    items = _items(events, compartments, default)[rows]
    return np.split(items, np.searchsorted(rows, events.bounds[1:-1])), ends


def dose_groups(events: Events, compartments: Sequence[str], default: int) -> list[list[int]]:
    """Subjects with the same doses, the one followed longest first. Large groups lead; the undosed trail."""
    histories, ends = _histories(events, compartments, default)
    groups: dict[bytes, list[int]] = {}
    for subject, history in enumerate(histories):
        groups.setdefault(_one_by_one(history).tobytes(), []).append(subject)
    dosed = set(events.owner[events.is_dose].tolist())
    ordered = sorted(groups.values(), key=lambda group: (group[0] not in dosed, -len(group)))
    return [sorted(group, key=lambda subject: -ends[subject]) for group in ordered]


@lru_cache(maxsize=2)
def _kept_histories(
    table: StoredTable, compartments: tuple[str, ...], default: int
) -> list[tuple[Array, float]]:
    histories, ends = _histories(kept_events(table), compartments, default)
    return list(zip(map(_one_by_one, histories), ends.tolist(), strict=True))


@lru_cache(maxsize=4)
def dosed_as(
    table: StoredTable, regimens: tuple[tuple[Series, ...], ...], compartments: tuple[str, ...], default: int
) -> Array:
    """For each subject, whether the doses up to their last sample are those of one of the regimens."""
    designs = (design(series, np.zeros(1)) for series in regimens)
    planned = [_one_by_one(_histories(each, compartments, default)[0][0]) for each in designs]

    def agree(given: Array, plan: Array, end: float) -> bool:
        given, plan = (each[~(each[:, 0] > end)] for each in (given, plan))
        return given.shape == plan.shape and bool((np.abs(given - plan) <= 1e-9 * np.abs(plan)).all())

    subjects = _kept_histories(table, compartments, default)
    return np.array([any(agree(given, plan, end) for plan in planned) for given, end in subjects])
