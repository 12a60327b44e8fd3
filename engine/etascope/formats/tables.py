"""Tables as people save them, read into columns of numbers or text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import ITEMS, NUMERIC_ITEMS, Events, as_text, build_events, categorise
from etascope.errors import EtascopeError, LimitError, TableError
from etascope.formats.files import PathLike, read_text
from etascope.language.units import is_unit
from etascope.numbers import is_number, parse_number

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 500_000_000
MAX_COLUMNS = 2000
MAX_KEPT_CELLS = 200_000

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 50
_MISSING = {"", ".", "na", "nan", "n/a", "#n/a", "null"}
_ROWS_AT_ONCE = 50_000
_SYNONYMS = {"AMOUNT": "AMT", "TINF": "DUR"}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of floats, with NaN where a value is missing, or of text, with "" there."""

    columns: dict[str, Array]
    lines: Array
    source: str

    def numbers(self, name: str) -> Array:
        """A column that must hold numbers."""
        column = self.columns[name]
        if column.dtype != object:
            return column
        labels, codes = categorise(column)
        values = np.full(len(labels), np.nan)
        for code, label in enumerate(labels):
            try:
                values[code] = parse_number(label) if label else np.nan
            except EtascopeError as error:
                raise TableError(
                    f"{self.source} {self.lines[codes == code][0]}, column {name}: {error}"
                ) from None
        return values[codes]


def read_events(source: "PathLike | pd.DataFrame") -> Events:
    """Read a table of doses and observations from a file or a data frame."""
    if isinstance(source, (str, Path)) or not hasattr(source, "to_csv"):
        table = parse_table(read_text(source, MAX_TABLE_BYTES), Path(source).name, _has_time)
    else:
        table = parse_table("\n" + source.to_csv(index=False), "Data frame", _has_time)
        table = Table(table.columns, table.lines - 2, "Data frame, row")
    names: dict[str, str] = {}
    for name in table.columns:
        item = _SYNONYMS.get(name.upper(), name.upper())
        if item in names:
            raise TableError(f"The table has two columns for {item}: {names[item]} and {name}.")
        names[item if item in ITEMS else name] = name
    columns = {
        item: table.numbers(name) if item in NUMERIC_ITEMS else table.columns[name]
        for item, name in names.items()
    }
    return build_events(columns, table.lines, table.source)


def _has_time(names: Sequence[str]) -> bool:
    return any(name.upper() == "TIME" for name in names)


def _heading(cell: str) -> str:
    """A column's name without NONMEM's comment mark or a unit in brackets."""
    return re.sub(r"\s*[(\[].*[)\]]$", "", cell.strip().lstrip("#@").strip())


def _rows(text: str, separator: str) -> "Iterator[tuple[int, list[str]]]":
    if separator == " ":
        text = re.sub(r"(?m)[ \t]+$", "", text.replace("\t", " "))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise TableError(
            f"Line {reader.line_num} cannot be split into cells: {error}. Check its quotation marks."
        ) from None


def _find_header(text: str, name: str, is_header: Callable[[Sequence[str]], bool]) -> tuple[int, str]:
    """The line and the separator that give the most names. A title above the table gives fewer."""
    candidates = []
    for number, line in enumerate(text.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:100_000].strip(" ")], delimiter=separator, skipinitialspace=True), []
            )
            names = [_heading(cell) for cell in cells if cell.strip()]
            if is_header(names):
                items = sum(each.upper() in ITEMS for each in names) if _has_time(names) else 0
                spaced = sum(" " in each for each in names)
                rank = (
                    items,
                    separator != " " and len(names) > 1,
                    len(names) - spaced if items or separator != " " else 1,
                    -number,
                )
                candidates.append((rank, number, separator))
    if not candidates:
        raise TableError(f"{name} has no header near its top. A table of events needs one with TIME.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def parse_table(text: str, name: str, is_header: Callable[[Sequence[str]], bool]) -> Table:
    above, separator = _find_header(text, name, is_header)
    rows = _rows("\n" * above + text.split("\n", above)[-1], separator)
    headings = [_heading(cell) for cell in next(row for _, row in rows if row)]
    source = f"{name}, line"
    headings[0] = headings[0] or "row"  # R and Excel leave the corner of a matrix empty.
    if len(headings) > MAX_COLUMNS:
        raise LimitError(f"{name} has more than {MAX_COLUMNS:,} columns.")
    for heading in headings:
        if heading and headings.count(heading) > 1:
            raise TableError(f"{source} {above + 1}: two columns are named {heading}.")
    lines: list[int] = []
    seen: list[dict[str, int]] = [{} for _ in headings]
    codes: list[list[Array]] = [[np.empty(0, dtype=np.intp)] for _ in headings]
    records = _data_rows(rows, headings, source, exact_width=separator == " ")
    while part := list(islice(records, _ROWS_AT_ONCE)):
        lines += [line for line, _ in part]
        for index, found, cells in zip(seen, codes, zip(*(row for _, row in part), strict=True), strict=True):
            for cell in dict.fromkeys(cells):
                index.setdefault(cell, len(index))
            found.append(np.fromiter(map(index.__getitem__, cells), np.intp, len(cells)))
    labels = [[cell.strip() for cell in index] for index in seen]
    has_commas = separator != "," and any(
        _DECIMAL_COMMA.fullmatch(label) for column in labels for label in column
    )
    columns = {
        heading: _values(distinct, has_commas, keep_text=heading.upper() == "ID")[np.concatenate(found)]
        for heading, distinct, found in zip(headings, labels, codes, strict=True)
        if heading
    }
    return Table(columns, np.array(lines), source)


# A comma that cannot be one between thousands.
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,})?,\d+)([eE][+-]?\d+)?")
_POINT_MAY_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+")


def _data_rows(
    rows: Iterator[tuple[int, list[str]]], headings: list[str], source: str, *, exact_width: bool
) -> Iterator[tuple[int, list[str]]]:
    width, first = len(headings), True
    flags_comments = headings[0].upper() == "C"
    time = next((index for index, heading in enumerate(headings) if heading.upper() == "TIME"), None)
    for line, row in rows:
        lead = row[0].strip() if row else ""
        if (
            (not lead and not "".join(row).strip())
            or (lead[:1] == "#" and not lead[1:2].isdigit() and lead != "#N/A")
            or (flags_comments and lead[:1] in ("C", "c"))
        ):
            continue
        if len(row) != width:
            if "".join(row[width:]).strip() or (len(row) < width and (exact_width or len(row) == 1)):
                raise TableError(f"{source} {line} has {len(row)} cells, but the header has {width}.")
            row = (row + [""] * width)[:width]
        is_units = first and time is not None and is_unit(row[time].strip(" ()[]-.") or "h")
        is_units = is_units and not any(re.fullmatch(r"[-+.,\d]*\d", cell.strip()) for cell in row)
        first = False
        if not is_units:
            yield line, row


def _values(labels: list[str], has_commas: bool, *, keep_text: bool) -> Array:
    """Numbers if every cell is one beyond doubt, and otherwise the text."""
    labels = ["" if label.casefold() in _MISSING else label for label in labels]
    try:
        numbers = np.array([_number(label, has_commas) for label in labels], dtype=float)
    except (ValueError, EtascopeError):
        # In a file of decimal commas, 1.500 is in doubt. It must not pass for a number later on.
        return np.array(
            [
                f"{label} (a point among decimal commas)"
                if has_commas and _POINT_MAY_GROUP.fullmatch(label)
                else label
                for label in labels
            ],
            dtype=object,
        )
    merges_ids = keep_text and (len(np.unique(numbers)) < len(set(labels)) or (np.abs(numbers) > 1e15).any())
    return np.array(labels, dtype=object) if merges_ids else numbers


def _number(label: str, has_commas: bool) -> float:
    if not label:
        return np.nan
    if has_commas and _POINT_MAY_GROUP.fullmatch(label):
        raise ValueError(label)
    return parse_number(label.replace(",", ".") if has_commas else label)


def as_lines(text: str, name: str) -> tuple[str, ...]:
    """Any table with a header, as lines of tab-separated cells, for keeping in a project."""

    def is_header(names: Sequence[str]) -> bool:
        return bool(names) and not any(map(is_number, names))

    table = parse_table(text.replace("\r\n", "\n").replace("\r", "\n"), name, is_header)
    if not len(table.lines):
        raise TableError(f"{name} has no rows below its header.")
    if len(table.lines) * len(table.columns) > MAX_KEPT_CELLS:
        raise LimitError(f"{name} has more than {MAX_KEPT_CELLS:,} cells. Leave out rows or columns.")
    cells = [
        [heading, *(" ".join(as_text(cell).split()) for cell in column.tolist())]
        for heading, column in table.columns.items()
    ]
    return tuple("\t".join(row) for row in zip(*cells, strict=True))
