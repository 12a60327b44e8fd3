"""Writing the simulated data set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd

from etascope.dosing.events import as_text
from etascope.errors import EtascopeError
from etascope.formats.files import PathLike
from etascope.formats.record import Record, recorded
from etascope.formats.table_writers import Lines, check_limits, prepared, write_parts
from etascope.numbers import is_number, parse_number
from etascope.progress import Progress, no_progress
from etascope.simulation.dataset import Dataset, without
from etascope.simulation.run import Run


class CategoryKey:
    """Numbers for text, which NONMEM cannot read."""

    def __init__(self, run: Run) -> None:
        # Sorted where all values are known, so that a preview and the whole file agree.
        known = {
            name: sorted(column.labels()[0])
            for name, column in run.cohort.covariates.items()
            if column.is_text
        }
        self._numbers: set[str] = set()  # Categories that are numbers already stay as they are.
        self._codes = {
            name: {label: code for code, label in enumerate(labels, start=1)}
            for name, labels in known.items()
        }

    def coded(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Changes the frame itself."""
        for name in frame.select_dtypes(exclude="number"):
            codes = self._codes.setdefault(str(name), {})
            is_ordered = isinstance(frame[name].dtype, pd.CategoricalDtype)
            labels = {
                each: as_text(each)
                for each in (frame[name].cat.categories if is_ordered else frame[name].unique())
            }
            frame[name] = frame[name].astype(object)
            if name != "ID" and all(map(is_number, [*codes, *labels.values()])):
                frame[name] = frame[name].map({each: parse_number(text) for each, text in labels.items()})
                self._numbers.add(str(name))
            else:
                frame[name] = frame[name].map(
                    {each: codes.setdefault(text, len(codes) + 1) for each, text in labels.items()}
                )
        return frame

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (name, code, label)
            for name, codes in self._codes.items()
            for label, code in codes.items()
            if name not in self._numbers
        ]
        return pd.DataFrame(rows, columns=["COLUMN", "CODE", "MEANING"])


def write_frames(
    parts: Iterable[pd.DataFrame | Lines],
    path: PathLike,
    record: Record | None = None,
    *,
    rows: int = 0,
    missing: str = ".",
    progress: Progress = no_progress,
    findings: Callable[[], Iterable[str]] = tuple,
) -> list[str]:
    """Write a table, and return what its format made necessary. Given `rows`, a limit is found at once.

    `findings` gives what was found out while the parts were made, for the record.
    """
    with recorded(Path(path), record) as draft:
        notes = write_parts(parts, Path(path), draft, rows=rows, missing=missing, progress=progress)
        if record:
            record.notes += filter(None, [*findings(), *notes])
    return notes


def _ready(
    omit: Sequence[str], suffix: str, missing: str, frame: pd.DataFrame
) -> tuple[pd.DataFrame | Lines, list[str], bool]:
    """The part to write, cautions about it, and whether it holds any result."""
    chosen, cautions = without(frame, omit)
    return prepared(chosen, suffix, missing), cautions, bool(frame["IPRED"][frame["EVID"] == 0].notna().any())


def write_dataset(
    dataset: Dataset,
    path: PathLike,
    record: Record | None = None,
    *,
    for_nonmem: bool = False,
    missing: str = ".",
    progress: Progress = no_progress,
) -> list[Path]:
    """Write the data set, and return the files. For NONMEM, text becomes codes, with their key beside it."""
    check_limits(Path(path), rows := dataset.row_count())
    key, written = CategoryKey(dataset.run), [Path(path)]
    made = dataset.finished(
        partial(_ready, dataset.omit, written[0].suffix, missing), in_time_order=for_nonmem
    )

    def parts() -> Iterator[pd.DataFrame | Lines]:
        any_result = not len(dataset.run.events.observations)
        for part, cautions, has_result in made:
            any_result |= has_result
            dataset.cautions |= dict.fromkeys(cautions)
            if for_nonmem:
                key.coded(part.texts if isinstance(part, Lines) else part)
            yield part
        if not any_result:
            raise EtascopeError(dataset.warning)

    with recorded(written[0], record) as draft, closing(made):
        changes = write_parts(parts(), written[0], draft, rows=rows, missing=missing, progress=progress)
        dataset.cautions |= dict.fromkeys(changes)
        if record:
            record.notes += filter(None, [*dataset.notes, *dataset.cautions, dataset.warning])
        if for_nonmem and len(codes := key.to_frame()):
            written.append(written[0].with_suffix(".key.csv"))
            write_frames([codes], written[-1])
    return written
