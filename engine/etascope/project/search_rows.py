"""The meaning of the cells that steer a search: MICs, the goal, and the dose finder's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from etascope.language.model import Model
from etascope.numbers import format_number, parse_number
from etascope.project.dose_rows import read_amount
from etascope.project.problems import Cells, limited
from etascope.project.quantities import parse_list, parse_percent, parse_quantity, parse_times

MAX_CANDIDATES = 2000

_USUAL_MICS = dict.fromkeys((2.0**power for power in range(-3, 7)), 0.0)


@dataclass(frozen=True)
class Search:
    goal: float  # The percentage of subjects who should meet the target.
    mics: dict[float, float]  # The number of isolates at each.
    doses: tuple[float, ...]
    per: str  # The covariate for each unit of which the doses are meant,
    dose_unit: str  # and their unit as it was typed.
    intervals: tuple[float, ...]
    infusions: tuple[float, ...]
    change: float  # For the tornado plot, in percent.


def read_search(cells: Cells, model: Model, covariates: Sequence[str]) -> Search:
    goal = cells.read(("targets", "goal"), limited(parse_percent, "The goal", above=0, most=100), 90.0)
    mic_of = limited(partial(parse_quantity, target=model.unit(model.outputs[0].name)), "An MIC", above=0)
    mics: dict[float, float] = {}
    for at, _ in cells.rows(("targets", "mics")):
        mic = cells.read((*at, "mic"), lambda text: mic_of(text.lstrip("≤<= ")), 1.0, required=True)
        mics[mic] = mics.get(mic, 0) + cells.read(
            (*at, "isolates"), limited(parse_percent, "A count", least=0), 0.0
        )
    per_unit = cells.project.finder.doses.partition("/")[2].split(",")[0].split(";")[0].split(" ")[0]
    per: set[str] = set()

    def dose_of(text: str) -> float:
        amount, covariate = read_amount(
            text if "/" in text or not per_unit else f"{text}/{per_unit}", model, covariates
        )
        per.add(covariate)
        return amount

    nothing: list[float] = []
    doses = cells.read(("finder", "doses"), lambda text: parse_list(text, dose_of).tolist(), nothing)
    if len(per) > 1 or min(doses, default=1) <= 0:
        cells.note(
            ("finder", "doses"),
            "The doses must be above 0, and all flat or all for the same measure of size.",
        )
    intervals, infusions = (
        cells.read(("finder", field), lambda text: parse_times(text, model.unit("time")).tolist(), nothing)
        for field in ("intervals", "infusions")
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
    unit = model.unit("dosing") + (f"/{per_unit}" if per_unit else "")
    candidates = (tuple(dict.fromkeys(each)) for each in (doses, intervals, infusions))
    return Search(
        goal,
        dict(sorted(mics.items())) or _USUAL_MICS,
        next(candidates),
        next(iter(per), ""),
        unit,
        next(candidates),
        next(candidates),
        change,
    )
