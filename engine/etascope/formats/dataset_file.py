"""Writing the simulated data set."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from etascope.dosing.events import as_text
from etascope.errors import EtascopeError
from etascope.formats.files import PathLike, replacing
from etascope.numbers import inert, is_number, parse_number
from etascope.simulation.dataset import Dataset
from etascope.simulation.run import Run

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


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


def as_cells(column: pd.Series) -> list[str]:
    """A column as it is written: `.` for a missing value, and numbers that read back exactly."""
    codes, distinct = pd.factorize(column)
    if pd.api.types.is_numeric_dtype(column):
        texts = [
            repr(value + 0).removesuffix(".0") if abs(value) < np.inf else "." for value in distinct.tolist()
        ]
    else:
        texts = [inert(str(value)) for value in distinct]
        texts = ['"' + text.replace('"', '""') + '"' if set(text) & set(',\t\n"') else text for text in texts]
    cells: list[str] = np.array([*texts, "."], dtype=object)[codes].tolist()
    return cells


def write_frames(parts: Iterable[pd.DataFrame], path: PathLike) -> None:
    separator = _SEPARATORS.get(Path(path).suffix.lower())
    if separator is None:
        raise EtascopeError(f"{Path(path).name}: the name must end in one of {', '.join(_SEPARATORS)}.")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for number, frame in enumerate(parts):
            if not number:
                file.write(separator.join(as_cells(pd.Series(frame.columns))) + "\n")
            rows = zip(*(as_cells(frame[name]) for name in frame.columns), strict=True)
            file.writelines(separator.join(row) + "\n" for row in rows)


def write_dataset(dataset: Dataset, path: PathLike, *, for_nonmem: bool = False) -> list[Path]:
    """Write the data set, and return the files. For NONMEM, text becomes codes, with their key beside it."""
    key = CategoryKey(dataset.run)

    def parts() -> Iterator[pd.DataFrame]:
        any_result = not len(dataset.run.events.observations)
        for frame in dataset.frames(in_time_order=for_nonmem):
            any_result |= bool(frame["IPRED"][frame["EVID"] == 0].notna().any())
            yield key.coded(frame) if for_nonmem else frame
        if not any_result:
            raise EtascopeError(dataset.warning)

    written = [Path(path)]
    write_frames(parts(), path)
    if for_nonmem and len(key.to_frame()):
        written.append(Path(path).with_suffix(".key.csv"))
        write_frames([key.to_frame()], written[-1])
    return written
