"""A data set's cells as they are written: numbers for text, and text for numbers."""

import numpy as np
import pandas as pd

from etascope.core.numbers import is_number, parse_number, spreadsheet_safe
from etascope.dosing.events import as_text
from etascope.simulation.run import Run


class CategoryKey:
    """Numbers for text, which NONMEM cannot read."""

    def __init__(self, run: Run) -> None:
        # Sorted where all values are known, so that a preview and the whole file agree.
        self._known = {
            name: sorted(column.labels()[0])
            for name, column in run.cohort.covariates.items()
            if column.is_text
        }
        self._numbers: set[str] = set()  # Categories that are numbers already stay as they are.
        self._codes: dict[str, dict[str, int]] = {}  # Only of columns that were written.

    def coded(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Replace text by its codes, in the frame itself."""
        for name in frame.select_dtypes(exclude="number"):
            if name not in self._codes:
                known = self._known.get(str(name), ())
                self._codes[str(name)] = {label: code for code, label in enumerate(known, start=1)}
            codes = self._codes[str(name)]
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


def as_cells(column: pd.Series, missing: str = ".") -> list[str]:
    """A column as it is written, with numbers that read back exactly."""
    codes, distinct = pd.factorize(column)
    if pd.api.types.is_numeric_dtype(column):
        texts = [
            repr(value + 0).removesuffix(".0") if abs(value) < np.inf else missing
            for value in distinct.tolist()
        ]
    else:
        texts = [spreadsheet_safe(str(value)) for value in distinct]
        texts = [
            '"' + text.replace('"', '""') + '"' if set(text) & set(',\t\r\n"') else text for text in texts
        ]
    cells: list[str] = np.array([*texts, missing], dtype=object)[codes].tolist()
    return cells
