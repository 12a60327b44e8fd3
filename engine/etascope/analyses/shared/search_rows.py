"""The meaning of the cells that steer a search: MICs, the goal, and the dose finder's candidates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from etascope.analyses.shared.questions import Target, swept_targets
from etascope.core.numbers import format_number, is_number, parse_number
from etascope.language.model import Model
from etascope.project.reading.dose_rows import read_amount
from etascope.project.reading.problems import CellReader, limited
from etascope.project.reading.quantities import (
    parse_list,
    parse_percent,
    parse_quantity,
    parse_time,
    split_list,
    with_unit_of,
)

MAX_CANDIDATES = 2000

_USUAL_MICS = dict.fromkeys((2.0**power for power in range(-3, 7)), 0.0)


@dataclass(frozen=True)
class Search:
    goal: float  # The percentage of subjects who should meet the target.
    mics: dict[float, float]  # The number of isolates at each.
    doses: tuple[float, ...]
    per: str | None  # What follows the stroke in mg/kg. Empty for flat doses, and None if no unit was typed.
    intervals: tuple[float, ...]
    infusions: tuple[float, ...]
    change: float  # For the tornado plot, in percent.


def _with_shared_unit(text: str, parse: Callable[[str], float]) -> list[float]:
    """The last unit serves the bare numbers before it if the list then rises: 1, 2, 4 weeks."""
    items = split_list(text)
    numbers = [each for each in items[:-1] if is_number(each)]
    if numbers and len(numbers) == len(items) - 1 and not re.search(r"\bto\b", items[-1]):
        shared = with_unit_of(items, items[-1])
        if (values := list(map(parse, shared))) == sorted(values):
            return values
    return list(parse_list(text, parse).tolist())


def _read_doses(cells: CellReader, model: Model, covariates: Sequence[str]) -> tuple[str | None, list[float]]:
    stated: dict[str, str] = {}  # What each unit that was typed is per, by its covariate.

    def dose_of(text: str) -> float:
        amount, covariate = read_amount(text, model, covariates)
        if not is_number(text):
            stated[covariate] = text.partition("/")[2].strip()
        return amount

    doses: list[float] = cells.read(("finder", "doses"), partial(_with_shared_unit, parse=dose_of), [])
    if len(stated) > 1 or min(doses, default=1) <= 0:
        cells.note(
            ("finder", "doses"),
            "The doses must be above 0, and all flat or all for the same measure of size.",
        )
    return next(iter(stated.values()), None), doses


def read_search(
    cells: CellReader, model: Model, covariates: Sequence[str], targets: Sequence[Target]
) -> Search:
    goal = cells.read(("targets", "goal"), limited(parse_percent, "The goal", above=0, most=100), 90.0)
    output = next((targets[index].question.output for index in swept_targets(targets)), 0)
    mic_of = limited(
        partial(parse_quantity, target=model.unit(model.outputs[output].name)), "An MIC", above=0
    )
    mics: dict[float, float] = {}
    for at, _ in cells.rows(("targets", "mics")):
        mic = cells.read((*at, "mic"), lambda text: mic_of(text.lstrip("≤<= ")), 1.0, required=True)
        mics[mic] = mics.get(mic, 0) + cells.read(
            (*at, "isolates"), limited(parse_percent, "A count", least=0), 0.0
        )
    per, doses = _read_doses(cells, model, covariates)
    nothing: list[float] = []
    times_of = partial(_with_shared_unit, parse=partial(parse_time, unit=model.unit("time")))
    intervals, infusions = (
        cells.read(("finder", field), times_of, nothing) for field in ("intervals", "infusions")
    )
    for field, is_wrong in (
        ("intervals", min(intervals, default=1) <= 0),
        ("infusions", min(infusions, default=0) < 0),
    ):
        if is_wrong:
            cells.note(("finder", field), f"{format_number(min([*intervals, *infusions]))} is too short.")
    if len(doses) * max(len(intervals), 1) * max(len(infusions), 1) > MAX_CANDIDATES:
        cells.note(("finder", "doses"), f"There are more than {MAX_CANDIDATES:,} combinations. List fewer.")
    change = cells.read(
        ("sensitivity",),
        limited(lambda text: parse_number(text.strip(" ±%")), "The change", above=0, most=99),
        20.0,
    )
    return Search(
        goal=goal,
        mics=dict(sorted(mics.items())) or _USUAL_MICS,
        doses=tuple(dict.fromkeys(doses)),
        per=per,
        intervals=tuple(dict.fromkeys(intervals)),
        infusions=tuple(dict.fromkeys(infusions)),
        change=change,
    )
