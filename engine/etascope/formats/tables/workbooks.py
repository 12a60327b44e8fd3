"""The sheets of an Excel workbook as text. Line numbers match the sheet's row numbers."""

import csv
import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from etascope.core.errors import TableError
from etascope.core.progress import Progress, part_of
from etascope.formats.tables.text_table import MAX_CELLS, MAX_TABLE_BYTES, MERGED, check_size

_ROWS_PER_REPORT = 5000
_SHEET = re.compile(rb"<(\w+:)?sheetData\b")
_WIDE_CELL = re.compile(rb'r="([A-Z]{2,})\d+"[^>/]*>')
_LAST_CELL = re.compile(rb'.*r="[A-Z]+(\d+)"[^>/]*>', re.DOTALL)


def read_workbook(path: Path, progress: Progress) -> dict[str, str]:
    """The text of each sheet that has any, by name."""
    _inspect(path)
    texts = {}
    with CalamineWorkbook.from_path(path) as book:
        for number, name in enumerate(book.sheet_names):
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            text = io.StringIO()
            rows = _rows(sheet, part_of(progress, number, len(book.sheet_names)))
            csv.writer(text, lineterminator="\n").writerows(rows)
            if text.getvalue().strip(',"\n'):
                texts[name] = text.getvalue()
    if not texts:
        raise TableError(f"{path.name} is empty.")
    return texts


def _inspect(path: Path) -> None:
    """Refuse what calamine would take for an empty cell, or could not hold in memory."""
    with zipfile.ZipFile(path) as archive:
        check_size(path.name, sum(each.file_size for each in archive.infolist()), MAX_TABLE_BYTES, "bytes")
        is_uncalculated = any(
            re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name))
            for name in archive.namelist()
            if name.endswith("workbook.xml")
        )
        for name in archive.namelist():
            if name.endswith(".xml") and (found := _SHEET.search(xml := archive.read(name))):
                _check_extent(path, xml)
                _check_formulas(path, xml, found[1] or b"", is_uncalculated=is_uncalculated)


def _check_extent(path: Path, xml: bytes) -> None:
    """Calamine holds the whole rectangle, so one stray cell far away can ask for any amount of memory."""
    if last := _LAST_CELL.match(xml):
        letters = max(set(_WIDE_CELL.findall(xml)), key=lambda each: (len(each), each), default=b"Z")
        width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
        unit = f"cells up to row {last[1].decode()} and column {letters.decode()}"
        check_size(path.name, int(last[1]) * width, MAX_CELLS, unit)


def _check_formulas(path: Path, xml: bytes, prefix: bytes, *, is_uncalculated: bool) -> None:
    """Refuse a formula with no stored result. Programs that do not calculate store none, or store 0."""
    formula = rb"<%bf\b(?>[^>]*/>|[^>]*>[^<]*</%bf>)" % (prefix, prefix)
    result = rb"\s*<%b(?:is\b|v\b[^>/]*>%b[^<])" % (prefix, rb"(?!0<)" if is_uncalculated else b"")
    for found in re.finditer(rb"%b(?!%b)" % (formula, result), xml):
        cell = xml[xml.rfind(b"<", 0, found.start()) : found.start()].decode()
        if 't="str"' not in cell:  # Its result is empty text.
            place = re.search(r'\br="(\w+)"', cell)
            raise TableError(
                f"{path.name}{f', cell {place[1]}' if place else ''}: the formula has no stored result. "
                "Open the file in a spreadsheet program, calculate it and save it."
            )


def _rows(sheet: CalamineSheet, progress: Progress) -> Iterator[Sequence[object]]:
    if sheet.start is None or sheet.end is None:
        return
    merges = defaultdict(list)  # By their first row.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left >= sheet.start[1]:
            merges[top].append((left - sheet.start[1], bottom, right > left))
    covered: dict[int, int] = {}  # The last row that a merged cell covers, by column.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows):
        if not number % _ROWS_PER_REPORT:
            progress(number / (sheet.end[0] + 1))
        row = [
            (int(each) if each.is_integer() else each) if type(each) is float else _text(each)
            for each in cells
        ]
        if merges:
            # Titles and headers may be merged. Among numbers, it is unclear which cells have the value.
            doubtful = [place for place, bottom in covered.items() if number <= bottom]
            for place, bottom, is_wide in merges.get(number, ()):
                if place < len(row) and row[place] != "":
                    covered[place] = bottom
                    if is_wide and not isinstance(cells[place], str):
                        doubtful.append(place)
            if doubtful and any(type(each) is not str for each in cells):
                row[doubtful[0]] = MERGED
        yield row


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime.timedelta):  # A time of more than 24 hours.
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if type(value) is datetime.date:
        return f"{value} 00:00:00"
    return " ".join(str(value).split())
