"""Columns of a covariate table that nothing uses. They may name real people, so exports leave them out."""

from collections.abc import Iterable
from dataclasses import replace

from etascope.population.derived import Derived
from etascope.project.study import Study


def unused_columns(study: Study) -> list[str]:
    """Those that neither the model, a calculated covariate, a regimen nor a result reads."""
    model, population = study.model, study.population
    derived = (source for source in population.covariates.values() if isinstance(source, Derived))
    used = {
        *model.covariates,
        *(block.level for block in model.blocks),
        *(name for source in derived for name in source.names),
        *(step.name for step in population.steps),
        *(series.sizing.covariate for arm in study.arms for series in arm.regimen.series),
        *(override.name for arm in study.arms for override in arm.overrides),
        study.split,
        study.project.exposure.against,
    }
    return [name for name in population.table if name not in used]


def without_unused_columns(study: Study, asked_for: Iterable[str] = ()) -> Study:
    """The same subjects, with an unused column only if the project or `asked_for` names it."""
    unwanted = set(unused_columns(study)) - {*study.project.export.keep, *asked_for}
    table = {name: column for name, column in study.population.table.items() if name not in unwanted}
    return replace(study, population=replace(study.population, table=table))
