"""Any table file as text, so that one parser serves them all. A row keeps its number as its line's."""

import csv
import datetime
import io
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etascope.errors import EtascopeError, LimitError, TableError
from etascope.formats.files import PathLike, read_text

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 500_000_000
MAX_CELLS = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab", *WORKBOOKS, ".xpt", ".parquet")


def read_sheets(path: PathLike) -> dict[str, str]:
    """The text of each sheet that has any, by name. Any other file is one sheet without a name."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".xls":
        raise TableError(f"{path.name} is in Excel's old format. Save it as .xlsx.")
    if suffix not in (*WORKBOOKS, ".xpt", ".parquet"):
        return {"": read_text(path, MAX_TABLE_BYTES)}
    with _reading(path):
        _check_size(path, path.stat().st_size, MAX_TABLE_BYTES, "bytes")
        if suffix in WORKBOOKS:
            return _workbook(path)
        return {"": frame_as_text(_transport(path) if suffix == ".xpt" else _parquet(path))}


def frame_as_text(frame: "pd.DataFrame") -> str:
    """A named index is a column like any other."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).to_csv(index=False, lineterminator="\n")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except EtascopeError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = getattr(error, "strerror", None) or error
        raise TableError(f"{path.name} cannot be read as a {path.suffix} file: {cause}") from None


def _check_size(path: Path, size: int, most: int, unit: str) -> None:
    if size > most:
        raise LimitError(f"{path.name} holds {size:,} {unit}; the limit is {most:,}.")


def _transport(path: Path) -> "pd.DataFrame":
    import pyreadstat

    frame: pd.DataFrame = pyreadstat.read_xport(path)[0]
    return frame


def _parquet(path: Path) -> "pd.DataFrame":
    from pyarrow import parquet

    with closing(parquet.ParquetFile(path)) as file:
        _check_size(path, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        frame: pd.DataFrame = file.read().to_pandas()
    return frame


def _workbook(path: Path) -> dict[str, str]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(each.file_size for each in archive.infolist()), MAX_TABLE_BYTES, "bytes")
    with (
        closing(load_workbook(path, read_only=True, data_only=True)) as results,
        closing(load_workbook(path, read_only=True)) as formulas,
    ):
        texts = {each.title: _sheet(path, each, formulas[each.title]) for each in results.worksheets}
    if not any(text.strip(",\n") for text in texts.values()):
        raise TableError(f"{path.name} is empty.")
    return {name: text for name, text in texts.items() if text.strip(",\n")}


def _sheet(path: Path, results: Any, formulas: Any) -> str:
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs state too small a size, and rows would be lost.
    rows, cells = [], 0
    for row, written in zip(results.iter_rows(), formulas.iter_rows(), strict=True):
        _check_size(path, cells := cells + len(row), MAX_CELLS, "cells")
        for cell, source in zip(row, written, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise TableError(
                    f"{path.name}, cell {source.coordinate}: the formula has no stored result. "
                    "Open the file in a spreadsheet program and save it."
                )
        rows.append([_cell(cell.value) for cell in row])
    text = io.StringIO()
    # Two cells at least, or a row with empty cells at its end would pass for a broken line.
    csv.writer(text, lineterminator="\n").writerows([*row, "", ""][: max(len(row), 2)] for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, datetime.timedelta):  # A time of more than 24 hours.
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else " ".join(str(value).split())
