"""Writing a table that comes in parts, in the format that the file's name asks for."""

import errno
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from etascope.analyses.dataset.codes import as_cells
from etascope.core.errors import EtascopeError, LimitError
from etascope.core.progress import Progress, no_progress, unmeasured

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet", ".xpt")

_MOST_ROWS = {
    ".xlsx": (1_048_575, "An Excel sheet holds"),
    ".xpt": (2_000_000, "An xpt file is put together in memory, and takes"),
}
_EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_ROWS_AT_ONCE = 16_384, 32_767, 2000
_XPT_NAME, _XPT_LABEL, _XPT_BYTES = 8, 40, 200
_XPT_RECORD, _XPT_DESCRIPTOR, _XPT_HEADERS = 80, 140, 9  # Two sizes in bytes, and a number of records.
_XPT_RANGE = 1e-78, 1e74  # Within that of IBM's floating point.


@dataclass(eq=False)
class Lines:
    """Rows of a text file with their numbers already formatted, which is the slow step.

    Text columns are kept apart, since they may still be replaced by numeric codes.
    """

    columns: list[str]
    template: str  # With %s for each cell of `texts`.
    texts: pd.DataFrame

    def __len__(self) -> int:
        return len(self.texts)


def prepared(frame: pd.DataFrame, suffix: str, missing: str) -> pd.DataFrame | Lines:
    """Format a part for a text file, which a worker process can do. Parts for other formats are unchanged."""
    separator = _SEPARATORS.get(suffix.lower())
    return _lines(frame, separator, missing) if separator else frame


def _lines(frame: pd.DataFrame, separator: str, missing: str) -> Lines:
    texts = [name for name in frame.columns if not pd.api.types.is_numeric_dtype(frame[name])]
    cells = (
        ["%s"] * len(frame) if name in texts else as_cells(frame[name], missing) for name in frame.columns
    )
    template = "\n".join([*map(separator.join, zip(*cells, strict=True)), ""])
    return Lines(list(frame.columns), template, frame[texts].copy())


def check_limits(path: Path, rows: int) -> None:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise EtascopeError(f"{path.name}: the name must end in one of {', '.join(SUFFIXES)}.")
    most, what = _MOST_ROWS.get(suffix, (rows, ""))
    if rows > most:
        raise LimitError(
            f"{what} at most {most:,} rows, and this table has {rows:,}. "
            "Use CSV or Parquet, or fewer subjects."
        )


def write_parts(
    parts: Iterable[pd.DataFrame | Lines],
    path: Path,
    draft: Path,
    *,
    rows: int = 0,
    missing: str = ".",
    progress: Progress = no_progress,
) -> list[str]:
    """Write to `draft` in the format of `path`, and return notes on any changes that the format required."""
    check_limits(path, rows)
    suffix, checked = path.suffix.lower(), _checked(parts, path)
    if suffix in _SEPARATORS:
        _write_text(checked, draft, _SEPARATORS[suffix], missing)
        return []
    frames = cast(Iterator[pd.DataFrame], checked)  # Only a text file's parts are prepared as lines.
    if suffix == ".xpt":
        return _write_xpt(pd.concat(frames, ignore_index=True), draft, path.stem)
    if suffix == ".xlsx":
        _write_excel(frames, draft, rows, progress)
    else:
        _write_parquet(frames, draft)
    return []


def _checked(parts: Iterable[pd.DataFrame | Lines], path: Path) -> Iterator[pd.DataFrame | Lines]:
    headings, rows = list[str](), 0
    for part in parts:
        headings = headings or list(part.columns)
        if odd := set(headings) ^ set(part.columns):
            raise EtascopeError(f"Only some of the rows have {', '.join(sorted(odd))}. Export them apart.")
        if isinstance(part, Lines) and part.columns != headings:
            raise EtascopeError("Some rows have their columns in another order. Export them apart.")
        rows += len(part)
        check_limits(path, rows)
        yield part if isinstance(part, Lines) else part[headings]


def _write_text(parts: Iterable[pd.DataFrame | Lines], draft: Path, separator: str, missing: str) -> None:
    with draft.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(parts):
            lines = part if isinstance(part, Lines) else _lines(part, separator, missing)
            if not number:
                file.write(separator.join(as_cells(pd.Series(lines.columns))) + "\n")
            rows = zip(*(as_cells(lines.texts[name], missing) for name in lines.texts.columns), strict=True)
            file.write(lines.template % tuple(chain.from_iterable(rows)))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with infinities as missing and every other column as text, as a CSV file has them."""
    texts = dict.fromkeys(frame.select_dtypes(exclude="number"), "string")
    return frame.astype(texts).replace([np.inf, -np.inf], np.nan)


def _write_parquet(parts: Iterable[pd.DataFrame], draft: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(_typed(frame), preserve_index=False) for frame in parts)
    first = next(tables)
    with pq.ParquetWriter(draft, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_excel(parts: Iterable[pd.DataFrame], draft: Path, rows: int, progress: Progress) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book, done = Workbook(write_only=True), 0
    sheet = book.create_sheet("Data")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if len(value) > _EXCEL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value):
            raise LimitError(f"Excel cannot hold the text {value[:40]!r}. Use CSV or Parquet.")
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # Or else =1+1 would be a formula.
        return text

    try:
        for number, frame in enumerate(parts):
            if frame.shape[1] > _EXCEL_COLUMNS:
                raise LimitError(f"An Excel sheet holds at most {_EXCEL_COLUMNS:,} columns.")
            if not number:
                sheet.append(list(map(cell, frame.columns)))
            for start in range(0, len(frame), _EXCEL_ROWS_AT_ONCE):
                some = _typed(frame.iloc[start : start + _EXCEL_ROWS_AT_ONCE])
                for row in some.astype(object).where(some.notna(), None).to_numpy().tolist():
                    sheet.append(list(map(cell, row)))
                done += len(some)
                progress(done / max(rows, done))
        # Build the zip file in memory. One that fails on disk raises a second error when Python exits.
        book.save(content := BytesIO())
    except BaseException:
        _abandon(sheet)
        raise
    draft.write_bytes(content.getbuffer())


def _abandon(sheet: Any) -> None:
    """Remove the temporary file in which openpyxl gathers rows. It does so itself only at a normal exit."""
    with suppress(Exception):  # Whatever stopped the writing may stop this too.
        sheet.close()
    if sheet._writer:
        with suppress(Exception):
            sheet._writer.close()
        Path(sheet._writer.out).unlink(missing_ok=True)


def xpt_names(names: Sequence[str]) -> dict[str, str]:
    """Column names that SAS transport version 5 allows, distinct in any letter case. Valid names are kept."""
    legal = {name: re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") for name in names}
    chosen: dict[str, str] = {}
    for name in sorted(names, key=lambda name: legal[name][:_XPT_NAME] != name):
        stem, taken = legal[name], {each.upper() for each in chosen.values()}
        stem = stem if stem[:1].isalpha() else f"V{stem}"
        ends = ("", *map(str, range(2, len(names) + 2)))
        options = (stem[: _XPT_NAME - len(end)] + end for end in ends)
        chosen[name] = next(each for each in options if each.upper() not in taken)
    return chosen


def _write_xpt(frame: pd.DataFrame, draft: Path, title: str) -> list[str]:
    import pyreadstat

    frame, names = _typed(frame), xpt_names(list(frame.columns))
    renamed = ", ".join(f"{old} is {new}" for old, new in names.items() if old != new)
    notes = [f"xpt allows only short, plain names, so {renamed}."] if renamed else []
    for name in names:
        column = frame[name]
        if not pd.api.types.is_numeric_dtype(column):
            frame[name] = column.fillna("").astype(object)
            if any(len(text.encode()) > _XPT_BYTES for text in frame[name].unique()):
                raise LimitError(f"{name} has text of more than {_XPT_BYTES} bytes, which xpt cannot hold.")
        elif (column.abs() > _XPT_RANGE[1]).any():
            raise LimitError(f"{name} has a number above {_XPT_RANGE[1]:g}, which xpt cannot hold.")
        elif (tiny := column.abs().between(0, _XPT_RANGE[0], inclusive="neither")).any():
            frame[name] = column.mask(tiny, 0.0)
            notes.append(f"{name} has numbers below {_XPT_RANGE[0]:g}, which are 0 in xpt.")
    try:
        pyreadstat.write_xport(
            frame.rename(columns=names),
            str(draft),
            column_labels=[name.encode()[:_XPT_LABEL].decode(errors="ignore") for name in frame.columns],
            table_name=xpt_names([title])[title].upper(),
            file_format_version=5,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise EtascopeError(f"The table cannot be written as xpt: {error}") from None
    if not _is_whole_xpt(draft, *frame.shape):
        raise OSError(errno.EIO, "it was cut short, by a full disk or a limit on the size of files")
    return notes


def _is_whole_xpt(path: Path, rows: int, columns: int) -> bool:
    """pyreadstat does not report a write that fails, so compare the file's size with its layout.

    Nine header records come with a descriptor of each column, and then the rows. Both fill whole records.
    """
    import pyreadstat

    try:
        _, layout = pyreadstat.read_xport(str(path), metadataonly=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        return False
    parts = columns * _XPT_DESCRIPTOR, rows * sum(layout.variable_storage_width.values())
    records = _XPT_HEADERS + sum(math.ceil(size / _XPT_RECORD) for size in parts)
    return path.stat().st_size == records * _XPT_RECORD


def computing_progress(path: Path, progress: Progress) -> Progress:
    """For Excel, writing takes nearly all the time, so the progress follows that and not the computing."""
    return unmeasured(progress) if path.suffix.lower() == ".xlsx" else progress
