"""Jobs for a worker that only the window needs. pandas is loaded only there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from etascope import EtascopeError
from etascope.progress import Progress, no_progress
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.quantities import shortened
from etascope.project.questions import BY_LEVEL, Measure
from etascope.project.sensitivity import Sensitivity, sensitivity
from etascope.project.study import Who, study_of

_PREVIEW_ROWS = 500


@dataclass(frozen=True)
class Preview:
    project: Project
    headings: list[str]
    rows: list[tuple[str, ...]]
    total_rows: int
    key: str
    columns: list[str]  # Also those that are left out.
    notice: str


def preview_dataset(cache: Cache, project: Project, *, progress: Progress) -> Iterator[Preview]:
    """The first rows of each regimen; or, with a subject selected, that subject's."""
    from etascope.formats.dataset_file import CategoryKey
    from etascope.formats.table_writers import as_cells
    from etascope.project.datasets import study_dataset

    study = study_of(project)
    dataset = study_dataset(study, Who(progress=progress))
    each, total, key = _PREVIEW_ROWS // len(dataset.arms), dataset.row_count(), CategoryKey(dataset.run)
    subjects = each // int(dataset.run.events.bounds[1]) + 1
    if 0 < project.view.subject <= project.subjects:
        dataset, subjects = study_dataset(study, Who(1, first=project.view.subject, progress=progress)), 1
    columns, headings, rows = list[str](), list[str](), list[tuple[str, ...]]()
    for frame in islice(dataset.frames(subjects=subjects), len(dataset.arms)):
        coded = key.coded(dataset.chosen(frame)).head(each)
        columns, headings = list(frame.columns), list(coded.columns)
        rows += zip(*([shortened(cell) for cell in as_cells(coded[name])] for name in headings), strict=True)
    codes = "; ".join(
        f"{column} {code} = {meaning}" for column, code, meaning in key.to_frame().to_numpy()[:12]
    )
    yield Preview(project, headings, rows, total, codes, columns, " ".join(dataset.cautions))


def sensitivity_or_average(
    cache: Cache, project: Project, *, progress: Progress = no_progress
) -> Iterator[Sensitivity]:
    """A time beyond a level is often zero for the typical subject. Then show Cavg, and say so."""
    try:
        yield from sensitivity(cache, project, progress=progress)
    except EtascopeError as error:
        if project.exposure.measure not in BY_LEVEL:
            raise
        for result in sensitivity(
            cache, project.having(("exposure", "measure"), Measure.CAVG.value), progress=progress
        ):
            notice = f"{error} This shows {Measure.CAVG} instead. {result.notice}".strip()
            yield replace(result, project=project, notice=notice)
