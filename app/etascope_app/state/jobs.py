"""Jobs for a worker, other than the live picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from etascope.project.document import Project
from etascope.project.pipeline import Pipeline
from etascope.project.study import study_of
from etascope.simulation.run import Run, summarise_failures
from etascope.simulation.solve import Progress

_PREVIEW_ROWS = 500


@dataclass(frozen=True)
class Preview:
    project: Project
    headings: list[str]
    rows: list[tuple[str, ...]]
    total_rows: int
    key: str


def _dataset_run(project: Project, progress: Progress) -> tuple[Run, list[str]]:
    study = study_of(project)
    kept = [name for name in project.keep if name in study.model.variables]
    return study.simulate(study.events(study.arms[0]), progress=progress), kept


def preview_dataset(pipeline: Pipeline, project: Project, *, progress: Progress) -> Iterator[Preview]:
    from etascope.formats.dataset_file import CategoryKey, as_cells
    from etascope.simulation.dataset import frames, row_count

    run, kept = _dataset_run(project, progress)
    key = CategoryKey(run)
    frame = key.coded(next(frames(run, kept, subjects=_PREVIEW_ROWS // len(run.events) + 1))).head(
        _PREVIEW_ROWS
    )
    rows = list(zip(*(as_cells(frame[name]) for name in frame.columns), strict=True))
    codes = "; ".join(
        f"{column} {code} = {meaning}" for column, code, meaning in key.to_frame().to_numpy()[:12]
    )
    yield Preview(project, list(frame.columns), rows, row_count(run), codes)


def export_dataset(
    pipeline: Pipeline, project: Project, path: Path, *, progress: Progress
) -> Iterator[tuple[str, str]]:
    """Yields what was written, and any warning."""
    from etascope.formats.dataset_file import write_dataset
    from etascope.simulation.dataset import row_count

    run, kept = _dataset_run(project, progress)
    written = " and ".join(each.name for each in write_dataset(run, path, kept, for_nonmem=True))
    failures = run.failures_so_far
    yield (
        f"Wrote {row_count(run):,} rows to {written}.",
        summarise_failures(failures, len(run)) if failures else "",
    )
