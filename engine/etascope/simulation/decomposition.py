"""An observation as a sum: the typical prediction, and what each source of variability adds in turn."""

from etascope.population.effects import Reading
from etascope.simulation.run import Run

RESIDUAL = "BY_RESIDUAL"


def stages(run: Run) -> dict[str, Run]:
    """Runs from the typical subject up to the individual. Each is named for what it adds."""
    readings = run.cohort.readings
    shared, occasions = (
        [level for level in readings if readings[level] is each]
        for each in (Reading.SHARED, Reading.OCCASION)
    )
    levels = [
        level
        for level in (*shared, "", *occasions)
        if any(block.level == level for block in run.model.blocks)
    ]
    runs = {"TYPICAL": run.central(), "BY_COVARIATES": run.without_effects()}
    for count, level in enumerate(levels, start=1):
        later = [name for name, block in run.model.effects.items() if block.level in levels[count:]]
        runs[f"BY_{level.upper() or 'SUBJECT'}"] = run.without_effects(later) if later else run
    return runs
