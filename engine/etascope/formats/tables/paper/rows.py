"""A pasted table as rows of cells that each say what they hold, such as "SE 0.12" or "variance 0.09"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

from etascope.core.errors import LimitError
from etascope.formats.tables.paper.cells import UNIT, Figure, Figures, figures_in, split_off_unit, tidy
from etascope.formats.tables.paper.columns import (
    IIV,
    INTERVAL,
    IOV,
    MISFIT,
    VALUE,
    Column,
    columns_in,
    place,
    with_final_model,
    with_shared_precision,
    with_unnamed_precision,
)
from etascope.formats.tables.paper.equations import equation_in
from etascope.formats.tables.paper.footnotes import (
    could_change_model,
    is_remark,
    is_sentence,
    statements_in,
    with_whole_equations,
)
from etascope.formats.tables.paper.names import section_in

_PRECISIONS = ("rse", "se", "ci")
_SHRINKAGE = r"(?:(?:eta|η|ε)[- ]?)?shr(?:inkage)?\b"
MAX_LINES, LONGEST_LINE, _LONGEST_HEADING = 200, 1000, 40


@dataclass(frozen=True)
class PaperRow:
    name: str = ""
    value: str = ""
    unit: str = ""
    precision: str = ""
    variability: str = ""
    variability_precision: str = ""
    role: str = ""  # What the user says that the row is. Empty to go by its name.


@dataclass(frozen=True)
class PastedTable:
    rows: tuple[PaperRow, ...]
    unused_columns: tuple[str, ...]


@dataclass(frozen=True)
class _Line:
    text: str
    name: str
    cells: tuple[tuple[int, str], ...]  # Those with numbers, each with its place in the line.
    unit: str = ""


def _split_at_spaces(text: str) -> _Line:
    if is_remark(text) or (is_sentence(text) and "=" not in text):
        return _Line(text, text, ())
    if re.fullmatch(r"[^=]+= ?\d.*\) -?0\.\d+", text):
        return _Line(text, text, ())  # An exponent that has dropped onto the line.
    # A PDF often parts a subscript from its letter.
    text = re.sub(rf"\b([VQ]) ([1-4cp])(?= ?/ ?F| \({UNIT}\) \d)", r"\1\2", text, flags=re.IGNORECASE)
    for gap in re.finditer(r"(?<![×*^/+=]) (?=[-+.]?\d|- )", text):
        name, rest = text[: gap.start()], text[gap.end() :]
        if "=" in name and (re.search(r"(?:[-<>≤≥]| x|otherwise,?|else)$", name) or re.match(r"- \d", rest)):
            continue  # The equation goes on.
        found = figures_in(rest) if name.count("(") <= name.count(")") else None
        if (
            found
            and any(each.numbers for each in found.figures)
            and not re.search(r"\b(at|table|ref\w*)$", name, re.I)
        ):
            return _Line(text, name, ((0, rest),))
    whole = re.fullmatch(r"([^=]+?) ?= ?(.*)", text)
    if whole and not re.search(r"\d [-+] \d", whole[2]) and (found := figures_in(whole[2])) and found.figures:
        return _Line(text, whole[1], ((0, whole[2]),))
    return _Line(text, text, ())


def _split_at_tabs(text: str) -> _Line:
    words, cells, unit = list[str](), list[tuple[int, str]](), ""
    for at, cell in enumerate(each.strip() for each in text.split("\t")):
        cell = re.sub(r"(?<![\d.,])(\d{1,3}) (\d{3})(?![\d.,])", r"\1\2", cell) if words else cell
        found = figures_in(cell) if words else None
        if found and found.unit and not found.figures and not unit:
            unit = found.unit
        elif words and cell == "%":
            unit = cell
        elif (found and (found.is_fixed or any(each.numbers for each in found.figures))) or (
            words and re.match(r"[-+<(\[]?\.?\d", cell) and not columns_in(cell)
        ):
            cells.append((at, cell))
        elif cell and not found:
            words.append(cell)
    return _Line(text, ", ".join(words), tuple(cells), unit)


def _is_heading_line(line: _Line, *, is_first: bool) -> bool:
    numbers = re.sub(rf"(?i){INTERVAL}|\b(2|97)\.5(%|th)", "", " ".join(text for _, text in line.cells))
    if re.search(r"\d", numbers) or is_remark(line.text) or re.search("=|√|sqrt", line.text):
        return False
    columns = columns_in(line.text)
    is_top = re.search(r"(?i)\b(parameters?|units?|model|bootstrap\w*)\b", line.text) and not section_in(
        line.text
    )
    is_named = any(each.kind == VALUE or not section_in(line.text) for each in columns)
    return len(columns) > 1 or (
        is_first and (bool(is_top) or (is_named and len(line.text) < _LONGEST_HEADING))
    )


def _with_value(columns: list[Column], heading: str) -> list[Column]:
    if not any(each.kind == VALUE and each.is_used for each in columns):
        columns = [Column(VALUE, VALUE, "value"), *columns]
    return _chosen(columns, heading)


def _chosen(columns: list[Column], heading: str) -> list[Column]:
    has_base = re.search(r"(?i)\bbas(e|ic)\b.*\bfinal\b", heading)
    return with_shared_precision(with_final_model(columns) if has_base else columns)


def _columns_at_tabs(headings: Sequence[_Line], lines: Sequence[_Line]) -> dict[int, list[Column]]:
    """The columns within each cell. A heading in an upper line spans the empty cells to its right."""
    grid = [each.text.split("\t") for each in headings]
    for upper in grid[:-1]:
        upper += [""] * (len(grid[-1]) - len(upper))
        for at in range(2, len(upper)):
            upper[at] = upper[at] or (upper[at - 1] if re.search("(?i)bootstrap", upper[at - 1]) else "")
    texts = [" ".join(cells).strip() for cells in zip_longest(*grid, fillvalue="")]
    numeric = sorted({at for line in lines for at, _ in line.cells if at < len(texts)})
    columns: list[Column] = []
    places: list[int] = []
    for at in numeric:
        own = columns_in(texts[at], columns)
        if not columns and not any(each.kind == VALUE for each in own):
            own = columns_in(f"value {texts[at]}" if not own or own[0].kind != IIV else texts[at])
        elif own and own[0].is_bracketed and re.search(r"(?i)\bmodel\b", texts[at]):
            own = columns_in(f"value {texts[at]}", columns)
        own = own or [Column(VALUE, VALUE, texts[at] or "a column without a heading", is_used=False)]
        columns, places = columns + own, places + [at] * len(own)
    columns = _chosen(columns, " ".join(texts))
    return {at: [each for each, of in zip(columns, places, strict=True) if of == at] for at in numeric}


def _placed(text: str, columns: Sequence[Column]) -> tuple[float, list[tuple[Column, Figure]], Figures]:
    readings = list(filter(None, (figures_in(text, spaced_ranges=each) for each in (False, True))))
    best: tuple[float, list[tuple[Column, Figure]], Figures] = MISFIT, [], Figures()
    for tried in (columns, with_unnamed_precision(columns)):
        if best[0] >= MISFIT:
            placings = [(*place(each.figures, tried, is_fixed=each.is_fixed), each) for each in readings]
            best = min(placings, key=lambda each: each[0], default=best)
            fitting = {
                frozenset(placed) for cost, placed, _ in placings if cost < best[0] + 1 and cost < MISFIT
            }
            if len(fitting) > 1:
                return MISFIT, [], Figures()
    return best


def _columns_at_spaces(headings: Sequence[_Line], lines: Sequence[_Line]) -> dict[int, list[Column]]:
    """Several lines of headings are either one line that was wrapped, or levels of which one has them all."""
    whole = " ".join(each.text for each in headings)
    options = [_with_value(columns_in(text), whole) for text in (whole, *(each.text for each in headings))]
    tails = [line.cells[0][1] for line in lines if line.cells]
    return {0: min(options, key=lambda columns: sum(_placed(tail, columns)[0] for tail in tails))}


def _labelled(column: Column, figure: Figure) -> str:
    text = figure.text.strip("()[] ")
    if figure.tag or (figure.is_percent and column.kind != "ci"):
        return text.replace("±", "SE ").replace("  ", " ")
    if column.kind == "ci":
        return f"{column.scale}% CI {' to '.join(figure.numbers)}"
    forms = {"rse": "{}%", "se": "SE {}", "cv": "{}%", "sd": "SD {}", "variance": "variance {}"}
    return forms.get(column.kind if column.kind in forms else column.scale, "{}").format(text)


def _rows_of(line: _Line, columns: dict[int, list[Column]]) -> Iterator[PaperRow]:
    """A line whose numbers do not fit the columns keeps them all in its value, where they are marked."""
    name, unit = split_off_unit(line.name)
    if not line.cells or "=" in line.name:
        name, unit = line.name, ""
    name = name.strip(" ,")
    unit, cells = line.unit or unit, dict[tuple[str, bool], str]()
    used = (each for own in columns.values() for each in own if each.is_used)
    with_precision = {each.owner for each in used if each.kind in _PRECISIONS}
    for at, text in line.cells:
        own = columns.get(at, [])
        if own and not any(each.is_used for each in own):
            continue
        cost, placed, found = _placed(text, own)
        if cost >= MISFIT:
            # Under headings that they do not fit, even two numbers cannot be told apart.
            yield PaperRow(name, " ".join(text for _, text in line.cells) + " ?" * bool(columns), unit)
            return
        unit = unit or found.unit
        for column, figure in placed:
            key = column.owner, column.kind not in (VALUE, IIV, IOV, "unsure")
            if column.kind == "ci" and (column.owner, False) not in cells:
                key = VALUE, True  # The last column may be the interval of the value.
            if column.kind == "unnamed" and column.owner in with_precision:
                key = column.owner, False  # Its precision has a column of its own, so this is something else.
                cells[key] = f"{cells.get(key, '')} {figure.text} ?"
            elif column.kind == "unsure":
                cells[key] = f"{cells.get(key, '')} {_labelled(column, figure)}"
            elif column.kind != "restated":
                cells.setdefault(key, _labelled(column, figure))
        if found.is_fixed and own[0].owner == VALUE:
            cells.setdefault((VALUE, True), "fixed")
    value, precision, spread, of_spread, occasions, of_occasions = (
        cells.get((owner, is_precision), "") for owner in (VALUE, IIV, IOV) for is_precision in (False, True)
    )
    yield PaperRow(name, value, unit, precision, spread, of_spread)
    if occasions:
        yield PaperRow(f"IOV of {name}", occasions, "", of_occasions)


def _without_shrinkage(text: str, brackets: str) -> str:
    """Without the numbers that are called shrinkage, or that stand alone in one of these opening brackets."""
    number = r"\d+(?:[.,]\d+)? ?%?"
    alone = rf"|(?<=[\d%)]) ?[{re.escape(brackets)}] ?{number} ?[)\]]" if brackets else ""
    named = rf"(?<=[\d%)]) ?[(\[](?:{_SHRINKAGE}[ :=]*(?:{number})?|{number} {_SHRINKAGE})[)\]]"
    return re.sub(rf"(?i){named}{alone}", "", text) if re.search(r"[\s=][-+]?[\d.]", text) else text


def _brackets_of_shrinkage(headings: Sequence[_Line], table: str) -> str:
    """Those that the table gives to shrinkage. Square ones too, where the precision has another place."""
    heading = " ".join(each.text for each in headings)
    columns = columns_in(heading)
    precisions = [each for each in columns if each.kind in _PRECISIONS]
    if not precisions or any(each.kind == "shrinkage" and each.is_bracketed for each in columns):
        return ""
    is_round = re.search(rf"(?i)\({_SHRINKAGE}", table) and not any(each.is_bracketed for each in precisions)
    return "(" * bool(is_round) + "[" * (not re.search(r"\[[^\]]*[a-zA-Z]", heading))


def _is_subheading(line: _Line) -> bool:
    """A section such as "IIV, CV% [shrinkage]" stays under the table's own headings."""
    columns = columns_in(line.text)
    return (
        "\t" not in line.text.strip()
        and all(
            each.kind in (IIV, IOV) or (each.kind == "shrinkage" and each.is_bracketed) for each in columns
        )
        and bool(section_in(line.text))
    )


def _with_whole_lines(texts: Sequence[str]) -> list[str]:
    """Some PDF viewers put each cell on a line of its own."""
    whole: list[str] = []
    for text in texts:
        found = None if "\t" in text or re.search(rf"(?i){INTERVAL}", text) else figures_in(text)
        is_unit = found and found.unit == text
        if whole and found and (is_unit or re.match(r"(?i)[-+(\[.\d]|fix", text)):
            whole[-1] += f" {text}"
        else:
            whole.append(text)
    return whole


def _is_prose(text: str) -> bool:
    return not _split_at_spaces(text).cells


def read_pasted(text: str) -> PastedTable:
    """The rows of a table from Word or Excel (tabs) or from a PDF (spaces). Only column headings vanish."""
    texts = [tidy(each.strip("|").replace("|", "\t")) for each in text.splitlines() if re.search(r"\w", each)]
    if len(texts) > MAX_LINES or any(len(each) > LONGEST_LINE for each in texts):
        raise LimitError(
            f"A table of parameters has at most {MAX_LINES} lines of {LONGEST_LINE:,} characters."
        )
    texts = _with_whole_lines(with_whole_equations(texts))
    tabbed = sum("\t" in each for each in texts)
    has_tabs = tabbed > 0 and tabbed >= sum("\t" not in each and not _is_prose(each) for each in texts)

    def split(text: str) -> _Line:
        return _split_at_tabs(text) if has_tabs else _split_at_spaces(text.replace("\t", " "))

    lines: list[_Line] = []
    for each in texts:
        statements = statements_in(each, has_figures=bool(split(each).cells))
        # Among other statements, V = 24 restates a row.
        lines += [
            _Line(part, part, ()) if len(statements) > 1 and equation_in(part, {}) else split(part)
            for part in statements
        ]
    bare = [split(_without_shrinkage(line.text, "")) for line in lines]
    data = [at for at, line in enumerate(bare) if line.cells and not _is_heading_line(line, is_first=True)]
    first, last = (data[0], data[-1]) if data else (len(lines), len(lines))
    marked = [
        (
            at < last
            and _is_heading_line(each, is_first=at < first)
            and not (at > first and _is_subheading(line)),
            line,
        )
        for at, (line, each) in enumerate(zip(lines, bare, strict=True))
    ]
    rows: list[PaperRow] = []
    unused: list[str] = []
    headings: list[_Line] = []
    for is_heading, group in groupby(marked, key=lambda each: each[0]):
        block = [line for _, line in group]
        if is_heading:
            headings = block
            titles = (re.split(r"(?i)\t| (?=estimate|value)", line.text)[0] for line in block)
            rows += [PaperRow(title) for title in titles if section_in(title) and len(columns_in(title)) < 2]
            cells = (cell.strip() for line in block for cell in line.text.split("\t"))
            rows += [
                PaperRow(cell) for cell in cells if could_change_model(cell) and PaperRow(cell) not in rows
            ]
            continue
        brackets = _brackets_of_shrinkage(headings, text)
        kept = [_without_shrinkage(line.text, brackets * ("=" not in line.text)) for line in block]
        unused += ["shrinkage in brackets"] * (kept != [line.text for line in block])
        block = [line if own == line.text else split(own) for line, own in zip(block, kept, strict=True)]
        columns = (_columns_at_tabs if has_tabs else _columns_at_spaces)(headings, block) if headings else {}
        unused += [each.heading for own in columns.values() for each in own if not each.is_used]
        rows += [row for line in block for row in _rows_of(line, columns)]
    return PastedTable(tuple(_with_own_unit(row) for row in rows), tuple(dict.fromkeys(unused)))


def _with_own_unit(row: PaperRow) -> PaperRow:
    found = figures_in(row.value)
    if row.unit or not found or not found.unit:
        return row
    return replace(row, value=" ".join(row.value.replace(found.unit, "", 1).split()), unit=found.unit)
