"""The worker's jobs that write files. Heavy libraries are loaded only there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from etascope.analyses.dataset.analysis import DATASET
from etascope.analyses.registry import analysis_named, asked_of
from etascope.core.cache import Cache
from etascope.core.notes import without_control_notes
from etascope.core.progress import Progress
from etascope.formats.exports.record import Record
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.study import SubjectSample


@dataclass(frozen=True)
class TableFormat:
    title: str
    suffix: str


NONMEM = TableFormat("CSV for NONMEM", ".csv")
TABLES = (
    TableFormat("Tidy CSV", ".csv"),
    TableFormat("Excel workbook", ".xlsx"),
    TableFormat("Parquet", ".parquet"),
    TableFormat("SAS transport", ".xpt"),
)
FORMS = (NONMEM, *TABLES)


@dataclass(frozen=True)
class ExportOutcome:
    written: str
    cautions: Sequence[str] = ()


def export_dataset(
    cache: Cache, project: Project, path: Path, *, for_nonmem: bool, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.analyses.dataset.parts import study_dataset
    from etascope.formats.exports.dataset_file import write_dataset
    from etascope.formats.exports.table_writers import computing_progress

    sample = SubjectSample(progress=computing_progress(path, progress))
    dataset, record = study_dataset(*asked_of(project, DATASET), sample), Record.of("data set", project)
    missing = "." if for_nonmem else ""
    result = write_dataset(dataset, path, record, for_nonmem=for_nonmem, missing=missing, progress=progress)
    written = f"Wrote {dataset.row_count():,} rows to {' and '.join(each.name for each in result.files)}."
    yield ExportOutcome(written, [*without_control_notes(result.notes), dataset.warning])


def export_analysis(
    cache: Cache, project: Project, path: Path, *, name: str, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.formats.exports.analysis_file import write_analysis

    yield ExportOutcome(f"Wrote {path.name}.", write_analysis(project, analysis_named(name), path, progress))


def export_model(
    cache: Cache, project: Project, path: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.formats.models.rxode2_text import write_rxode2

    study = study_of(project)
    write_rxode2(study.model, path, project.carry, study.reference.population.levels)
    yield ExportOutcome(f"Wrote {path.name}.")


def export_report(
    cache: Cache, project: Project, path: Path, *, title: str, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.formats.report.html import write_report

    yield ExportOutcome(f"Wrote {path.name}.", write_report(project, path, title, progress))
