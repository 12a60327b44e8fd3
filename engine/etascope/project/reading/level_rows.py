"""Where the levels of variability, such as occasions, get their values."""

from functools import partial

from etascope.core.errors import EtascopeError
from etascope.language.model import Model
from etascope.population.design import ByDose, ByTime
from etascope.population.effects import Reading
from etascope.project.document import Project
from etascope.project.reading.dose_rows import whole_number
from etascope.project.reading.problems import CellReader, choose, limited
from etascope.project.reading.quantities import parse_times

BY_DOSE, BY_TIME, FROM_COLUMN = "By dose", "By time", "From a covariate"


def default_rule(level: str, covariates: list[str]) -> str:
    return FROM_COLUMN if level in covariates else BY_DOSE


def level_readings(project: Project, model: Model) -> dict[str, Reading]:
    """For each level of variability for which the user has chosen it: occasion or shared."""
    used = {block.level for block in model.blocks}
    rows = (row for row in project.population.levels if row.name in used and row.reading.strip())
    return {row.name: choose(row.reading, Reading) for row in rows}


def read_levels(
    cells: CellReader, model: Model, covariates: list[str]
) -> tuple[dict[str, ByDose | ByTime], dict[str, Reading]]:
    used = {block.level for block in model.blocks if block.level}
    occasions: dict[str, ByDose | ByTime] = {level: ByDose() for level in used if level not in covariates}
    readings = {}
    for at, row in cells.rows(("population", "levels")):
        if row.name not in used:
            continue
        rule = cells.read(
            (*at, "rule"),
            partial(choose, options=(BY_DOSE, BY_TIME, FROM_COLUMN)),
            default_rule(row.name, covariates),
        )
        if reading := cells.read((*at, "reading"), partial(choose, options=Reading), None):
            readings[row.name] = reading
        if rule == BY_DOSE:
            occasions[row.name] = ByDose(
                int(cells.read((*at, "spacing"), limited(whole_number, "The number of doses", least=1), 1.0))
            )
        elif rule == BY_TIME:
            occasions[row.name] = cells.read(
                (*at, "spacing"), partial(_by_time, unit=model.unit("time")), ByTime(), required=True
            )
        elif row.name not in covariates:
            cells.note(
                (*at, "rule"), f"Add a covariate named {row.name}: Groups, Categorical, or from a table."
            )
    return occasions, readings


def _by_time(text: str, unit: str) -> ByTime:
    times = parse_times(text, unit)
    if not len(times) or times.max() <= 0:
        raise EtascopeError("Give a length above 0, or the times at which occasions start.")
    return ByTime(every=float(times[0])) if len(times) == 1 else ByTime(tuple(times.tolist()))
