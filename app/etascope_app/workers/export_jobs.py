"""The worker's jobs that write files. Heavy libraries are loaded only there."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from etascope.analyses.exposure.analysis import exposure_sentence
from etascope.analyses.profiles.analysis import pictures
from etascope.analyses.shared.measuring import Measurer
from etascope.core.cache import Cache
from etascope.core.progress import Progress, unmeasured
from etascope.formats.exports.record import Record
from etascope.formats.models.rxode2_text import differences, write_rxode2
from etascope.project.document import Project
from etascope.project.study import SubjectSample, study_of
from etascope.simulation.run import summarise_failures

if TYPE_CHECKING:
    import pandas as pd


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


def _who(path: Path, progress: Progress) -> SubjectSample:
    """For Excel, writing takes nearly all the time, so the bar follows that."""
    return SubjectSample(progress=unmeasured(progress) if path.suffix.lower() == ".xlsx" else progress)


def _write(
    parts: "Iterable[pd.DataFrame]",
    path: Path,
    record: Record,
    rows: int,
    progress: Progress,
    findings: Callable[[], Iterable[str]] = tuple,
) -> list[str]:
    from etascope.formats.exports.dataset_file import write_frames

    return write_frames(parts, path, record, rows=rows, missing="", progress=progress, findings=findings)


def export_dataset(
    cache: Cache, project: Project, path: Path, *, for_nonmem: bool, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.analyses.dataset.parts import study_dataset
    from etascope.formats.exports.dataset_file import write_dataset

    dataset, record = study_dataset(study_of(project), _who(path, progress)), Record.of("data set", project)
    files = write_dataset(
        dataset, path, record, for_nonmem=for_nonmem, missing="." * for_nonmem, progress=progress
    )
    written = f"Wrote {dataset.row_count():,} rows to {' and '.join(each.name for each in files)}."
    yield ExportOutcome(written, dataset.notices)


def export_measures(
    cache: Cache, project: Project, path: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.analyses.exposure.subject_tables import subject_measures
    from etascope.analyses.shared.parts import Cores
    from etascope.formats.exports.table_writers import prepared

    study, record = study_of(project, "exposure"), Record.of("exposure", project)
    everyone, rows = Measurer(study, _who(path, progress)), project.subjects * len(study.arms)
    record.notes += [exposure_sentence(study), "A measure that has no meaning in the window is empty."]
    finish = partial(prepared, suffix=path.suffix, missing="")
    with closing(subject_measures(everyone, Cores(), finish)) as parts:
        changes = _write(parts, path, record, rows, progress, everyone.notes)
    yield ExportOutcome(f"Wrote {path.name}.", [*changes, *everyone.notes()])


def export_parameters(
    cache: Cache, project: Project, path: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.analyses.exposure.subject_tables import subject_parameters

    study, record = study_of(project), Record.of("individual parameters", project)
    everyone, rows = Measurer(study, _who(path, progress)), project.subjects * len(study.arms)
    with closing(subject_parameters(everyone)) as parts:
        changes = _write(parts, path, record, rows, progress, everyone.notes)
    yield ExportOutcome(f"Wrote {path.name}.", [*changes, *everyone.notes()])


def export_bands(
    cache: Cache, project: Project, path: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.analyses.profiles.band_table import band_frames

    (picture,) = deque(pictures(cache, project, progress=progress), maxlen=1)
    record, rows = Record.of("bands", project), sum(len(each.times) for each in picture.curves)
    unsolved = [summarise_failures(picture.failures, picture.subjects)] if picture.failures else []
    record.notes += [*picture.notes, *unsolved]
    changes = _write(band_frames(picture), path, record, rows, progress)
    yield ExportOutcome(f"Wrote {path.name}.", [*changes, *picture.notes, *unsolved])


def export_model(
    cache: Cache, project: Project, path: Path, *, progress: Progress
) -> Iterator[ExportOutcome]:
    model = study_of(project).model
    write_rxode2(model, path, project.carry)
    yield ExportOutcome(f"Wrote {path.name}.", list(differences(model, project.carry)))


def export_report(
    cache: Cache, project: Project, path: Path, *, title: str, progress: Progress
) -> Iterator[ExportOutcome]:
    from etascope.formats.report.html import write_report

    yield ExportOutcome(f"Wrote {path.name}.", write_report(project, path, title, progress))
