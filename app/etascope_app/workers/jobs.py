"""Jobs for a worker that only the window needs. pandas is loaded only there."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from etascope.core.cache import Cache
from etascope.core.progress import Progress
from etascope.project.document import Project
from etascope.project.reading.quantities import shortened
from etascope.project.study import SubjectSample, study_of

_PREVIEW_ROWS = 500


@dataclass(frozen=True)
class DatasetPreview:
    project: Project
    headings: list[str]
    rows: list[tuple[str, ...]]
    total_rows: int
    key: str
    columns: list[str]  # Also those that are left out.
    notice: str


def preview_dataset(cache: Cache, project: Project, *, progress: Progress) -> Iterator[DatasetPreview]:
    """The first rows of each regimen; or, with a subject selected, that subject's."""
    from etascope.analyses.dataset.parts import study_dataset
    from etascope.formats.exports.dataset_file import CategoryKey
    from etascope.formats.exports.table_writers import as_cells

    study = study_of(project)
    dataset = study_dataset(study, SubjectSample(progress=progress))
    each, total, key = _PREVIEW_ROWS // len(dataset.arms), dataset.row_count(), CategoryKey(dataset.run)
    subjects = each // int(dataset.run.events.bounds[1]) + 1
    if 0 < project.view.subject <= project.subjects:
        dataset, subjects = (
            study_dataset(study, SubjectSample(1, first=project.view.subject, progress=progress)),
            1,
        )
    columns, headings, rows = list[str](), list[str](), list[tuple[str, ...]]()
    for frame in islice(dataset.frames(subjects=subjects), len(dataset.arms)):
        coded = key.coded(dataset.chosen(frame)).head(each)
        columns, headings = list(frame.columns), list(coded.columns)
        rows += zip(*([shortened(cell) for cell in as_cells(coded[name])] for name in headings), strict=True)
    codes = "; ".join(
        f"{column} {code} = {meaning}" for column, code, meaning in key.to_frame().to_numpy()[:12]
    )
    # The count of failures would be of the few subjects in view.
    notes = [each for each in dataset.notices if each != dataset.warning]
    if dataset.warning:
        notes.insert(
            0, "Some of these subjects have no result. The export will say how many of all have none."
        )
    yield DatasetPreview(project, headings, rows, total, codes, columns, "\n".join(notes))
