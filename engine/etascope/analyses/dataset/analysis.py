"""The data set's first rows, and what the whole of it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from etascope.analyses.answer import Analysis, Answer, TextTable, Work
from etascope.analyses.dataset.question import DatasetQuestion, read_question
from etascope.core.notes import AbsenceNote, Note, as_notes, without_control_notes
from etascope.project.arm import Arm
from etascope.project.reading.quantities import shortened
from etascope.project.study import Study, SubjectSample

_PREVIEW_ROWS = 500
_MOST_CODES = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class DatasetAnswer(Answer):
    total_rows: int
    columns: tuple[str, ...]  # Also those that are left out.


def _true_of_all(study: Study, arms: Sequence[Arm], notes: Sequence[Note]) -> list[Note]:
    """That no subject is in some category can be said only of all subjects, and not of the first few."""
    if not any(isinstance(note, AbsenceNote) for note in notes):
        return list(notes)
    of_all = {note for arm in arms for note in study.unsolved_run(arm, SubjectSample()).notes}
    return [note for note in notes if note in of_all or not isinstance(note, AbsenceNote)]


def answer(study: Study, question: DatasetQuestion, work: Work) -> Iterator[DatasetAnswer]:
    """The first rows of each arm; or, with a subject selected, that subject's."""
    # These load pandas, for which the window does not wait when it starts.
    from etascope.analyses.dataset.codes import CategoryKey, as_cells
    from etascope.analyses.dataset.parts import study_dataset
    from etascope.simulation.dataset import without_columns

    settings, everyone = question.settings, SubjectSample(progress=work.progress)
    dataset = study_dataset(study, question, everyone)
    rows_per_arm, total, key = (
        _PREVIEW_ROWS // len(dataset.arms),
        dataset.row_count(),
        CategoryKey(dataset.run),
    )
    subjects = rows_per_arm // int(dataset.run.events.bounds[1]) + 1
    if is_one := 0 < question.subject <= study.subjects:
        selected = SubjectSample(1, first=question.subject, progress=work.progress)
        dataset, subjects = study_dataset(study, question, selected), 1
    columns, headings, rows = tuple[str, ...](), tuple[str, ...](), list[tuple[str, ...]]()
    cautions: list[str] = []
    for frame in islice(dataset.frames(subjects=subjects), len(dataset.arms)):
        chosen, arm_cautions = without_columns(frame, dataset.omit)
        cautions += arm_cautions
        coded = key.coded(chosen).head(rows_per_arm)
        columns, headings = tuple(frame.columns), tuple(coded.columns)
        rows += zip(*([shortened(cell) for cell in as_cells(coded[name])] for name in headings), strict=True)
    replicates = f" in each of {settings.replicates:,} replicates" if settings.replicates > 1 else ""
    shown = f"Subject {question.subject} is" if is_one else f"{len(rows):,} are"
    sentence = f"{total:,} rows for {study.subjects:,} subjects{replicates}. {shown} shown, to six digits."
    skipped = [arm.name for arm in study.arms_among(settings.skip)]
    if omitted := [*skipped, *(name for name in columns if name in settings.omit)]:
        sentence += f" Left out: {', '.join(omitted)}."
    if codes := [f"{name} {code} = {text}" for name, code, text in key.to_frame().to_numpy()[:_MOST_CODES]]:
        sentence += f" Codes: {'; '.join(codes)}."
    notes = [*without_control_notes(_true_of_all(study, dataset.arms, dataset.notes)), *as_notes(cautions)]
    if dataset.failures:  # Their number would count only the few subjects in view.
        notes.insert(
            0, Note("Some of these subjects have no result. The export will say how many of all have none.")
        )
    table = TextTable(headings, tuple(rows), "First rows")
    yield DatasetAnswer(
        sentence=sentence, tables=(table,), notes=as_notes(notes), total_rows=total, columns=columns
    )


DATASET = Analysis(
    "dataset",
    "Data set",
    "The simulated study as a table, ready to export.",
    read_question,
    answer,
    is_asked=lambda question: False,  # It is written whole by `etascope simulate`.
)
