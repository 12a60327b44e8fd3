"""What the headings of a parameter table say of its columns, and which column each number is in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from etascope.formats.tables.paper.cells import Figure, plain, tidy

VALUE, IIV, IOV = "value", "iiv", "iov"
BETWEEN_SUBJECTS = r"\b(?:iiv|bsv|ipv|isv)|(?:inter|between)[- ]?(?:individual|subject|patient)s?"
BETWEEN_OCCASIONS = r"\b(?:iov|bov)|(?:inter|between)[- ]?occasions?"
_OWNERS = (VALUE, IIV, IOV)
INTERVAL = (
    r"(?:\d\d ?% ?)?(?:\bci\b|(?<=%)ci\b|confidence intervals?)"
    r"|\b(?:2\.)?5(?:th|%)?(?: ?[-,] ?| to )9(?:7\.)?5(?:th)?"
)
_HEADINGS = {
    "resampled": r"bootstrap\w*|\bsir\b",
    "shrinkage": r"(?:(?:eta|η)[- ]?)?(?:shrink\w*|\bshr\b)|\bbias\b"
    r"|\b(?:lower|upper|2\.5|97\.5)\b(?!.?[-,]| to)",
    "rse": r"\br\.?s\.?e\b|relative standard errors?|% ?se\b|\bse ?\(?%|\bprecision\b",
    "se": r"\bs\.?e\b|standard errors?",
    "ci": INTERVAL,
    IOV: rf"(?:{BETWEEN_OCCASIONS})(?: variability)?",
    IIV: rf"(?:{BETWEEN_SUBJECTS})(?: variability)?|variability",
    "variance": r"(?:ω|omega) ?\^?2|\bvariances?\b",
    "omega": r"ω|\bomega\b",
    "cv": r"\bcv\b",
    "sd": r"\bsd\b|standard deviation",
    "%": r"%",
    "unit": r"(?<![(\[])\bunits?\b",  # It may hold a dash, which must not pass for an empty number.
    VALUE: r"\b(?:estimates?|estimated|values?|mean|median|typical)\b",
}
_HEADING = re.compile("|".join(f"({pattern})" for pattern in _HEADINGS.values()))
_MOST_COLUMNS = 14
MISFIT = 10.0


@dataclass(frozen=True)
class Column:
    kind: str  # An estimate (VALUE, IIV or IOV), or something about the one before it, such as "rse".
    owner: str  # The kind of that estimate.
    heading: str
    scale: str = ""  # Of variability: "cv", "sd", "variance" or "omega". Of an interval: its level.
    is_bracketed: bool = False
    is_used: bool = True


def columns_in(heading: str, before: Sequence[Column] = ()) -> list[Column]:
    """The columns that a heading names, after those `before`. Only the first estimate of a kind is used."""
    text, columns, is_resampled = plain(tidy(heading)).lower(), list(before), False
    for found in _HEADING.finditer(text):
        kind, word = list(_HEADINGS)[(found.lastindex or 1) - 1], found[0]
        last = columns[-1] if len(columns) > len(before) else None
        lead = text[: found.start()]
        is_bracketed = len(re.findall(r"[(\[]", lead)) > len(re.findall(r"[)\]]", lead))
        is_after_spread = last is not None and last.kind in (IIV, IOV)
        scale = {"%": "cv"}.get(kind, kind) if kind in ("variance", "omega", "cv", "sd", "%") else ""
        if kind == "resampled":
            is_resampled = True
        elif last and is_after_spread and scale and (last.scale in ("", "omega", scale)):
            columns[-1] = replace(last, scale=scale)
        elif kind == "%" or (last and _continues(last, kind, word, is_resampled=is_resampled)):
            continue
        elif last and is_after_spread and kind in (IIV, IOV) and last.heading in ("cv", "ω2", "ω", "sd"):
            columns[-1] = replace(last, kind=kind, owner=kind, heading=word)  # As in "%CV of IIV".
        elif last and scale and (is_after_spread or is_bracketed):
            # After variability it says the same in another way. After a value it may be its precision.
            columns.append(Column("restated" if is_after_spread else "unsure", last.owner, word, scale, True))
        elif scale or kind in _OWNERS:
            kind = IIV if scale else kind
            is_first = not any(each.kind == kind for each in columns)
            name = f"bootstrap {word}" if is_resampled and not is_first else word
            columns.append(Column(kind, kind, name, scale, is_bracketed, is_first))
            is_resampled = is_resampled and not is_first
        else:
            owner = next((each for each in reversed(columns) if each.kind in _OWNERS), None)
            level = "90" if re.match(r"90|5\D", word) else word[:2] if word[:2].isdigit() else "95"
            is_used = (owner is None or owner.is_used) and not is_resampled and kind != "shrinkage"
            name = f"bootstrap {word}" if is_resampled else word
            columns.append(Column(kind, owner.kind if owner else VALUE, name, level, is_bracketed, is_used))
    if is_resampled and all(each.is_used for each in columns[len(before) :]):
        columns += [Column(kind, VALUE, "bootstrap", is_used=False) for kind in (VALUE, "ci")]
    return columns[len(before) :]


def _continues(last: Column, kind: str, word: str, *, is_resampled: bool) -> bool:
    """Whether a word belongs to the heading before it, as in "typical value" or "IIV estimate"."""
    if kind == last.kind != VALUE:
        return word != last.heading and kind != "shrinkage"  # A name and then its abbreviation.
    is_new = word in (last.heading, "median") or (is_resampled and last.is_used)
    return kind == VALUE and last.kind in _OWNERS and not is_new


def with_shared_precision(columns: Sequence[Column]) -> list[Column]:
    """A table's only column of precision is that of its values, even if it stands after their variability."""
    found = [each for each in columns if each.is_used and each.kind in ("rse", "se", "ci")]
    if len(found) != 1 or found[0].is_bracketed:
        return list(columns)
    return [replace(each, owner=VALUE) if each is found[0] else each for each in columns]


def with_unnamed_precision(columns: Sequence[Column]) -> list[Column]:
    """With room after each estimate for a precision in brackets, of which the headings say nothing."""
    return [
        column
        for each in columns
        for column in ([each, replace(each, kind="unnamed", scale="")] if each.kind in _OWNERS else [each])
    ]


def with_final_model(columns: Sequence[Column]) -> list[Column]:
    """Where a base model stands before the final one, use the second set of estimates."""
    starts = [at for at, each in enumerate(columns) if each.kind == VALUE and "bootstrap" not in each.heading]
    if len(starts) < 2:
        return list(columns)
    end = starts[2] if len(starts) > 2 else len(columns)
    return [
        replace(each, is_used=False, heading=f"base model's {each.heading}")
        if at < starts[1]
        else replace(each, is_used=at < end and "bootstrap" not in each.heading and each.kind != "shrinkage")
        for at, each in enumerate(columns)
    ]


def _size(figure: Figure) -> float:
    return abs(float(re.sub(r"[<,](?=.*[.,])|<", "", figure.numbers[0]).replace(",", ".")))


def _cost(
    figures: Sequence[Figure], places: Sequence[int], columns: Sequence[Column], is_fixed: bool
) -> float:
    """How unlikely it is that the numbers stand in these columns, and that the others are empty."""
    filled, cost, is_given = dict(zip(places, figures, strict=True)), 0.0, dict[str, bool]()
    estimate = next((_size(each) for each in figures if each.numbers), 0.0)
    for at, column in enumerate(columns):
        figure, is_estimate = filled.get(at), column.kind == VALUE and column.is_used
        if column.kind in _OWNERS:
            is_given[column.kind] = figure is not None
        has_owner, is_constant = is_given.get(column.owner, True), is_fixed and column.owner == VALUE
        if figure is None:
            is_expected = column.kind == VALUE or (has_owner and column.kind in ("rse", "se", "ci"))
            cost += 4 if is_estimate else 1 if is_expected and not is_constant else 0.1 * (column.kind == IIV)
        elif column.kind == "unnamed":
            cost += 1 if has_owner and (figure.is_bracketed or figure.tag in ("se", "rse")) else MISFIT
        elif not figure.numbers:
            cost += 0.2 * is_estimate
        elif (len(figure.numbers) == 2) != (column.kind == "ci") or column.kind == "unit":
            return MISFIT
        else:
            cost += 2 * (not has_owner and column.is_used)
            cost += 0.6 * (figure.is_bracketed and column.kind in _OWNERS)
            cost += 1.2 * (column.is_bracketed != figure.is_bracketed and column.kind != "ci")
            cost += 1.5 * (is_constant and column.kind != VALUE)
            # A bootstrap's median is near the estimate.
            is_far = not estimate / 1.3 <= _size(figure) <= estimate * 1.3
            cost += 2 * (is_far and column.kind == VALUE and not column.is_used)
    return cost


def place(
    figures: Sequence[Figure], columns: Sequence[Column], *, is_fixed: bool = False
) -> tuple[float, list[tuple[Column, Figure]]]:
    """The likeliest column of each number, with the cost of that reading. MISFIT if none is clearly best.

    Text from a PDF has nothing where a cell was empty, so a line may have fewer numbers than columns.
    """
    if len(figures) > len(columns) or len(columns) > _MOST_COLUMNS:
        return MISFIT, []
    ranked = sorted(
        (round(_cost(figures, places, columns, is_fixed), 6), places)
        for places in combinations(range(len(columns)), len(figures))
    )
    best = {
        tuple(
            (at, figure)
            for at, figure in zip(places, figures, strict=True)
            if columns[at].is_used and figure.text
        )
        for cost, places in ranked
        if cost == ranked[0][0]
    }
    if len(best) > 1 or ranked[0][0] >= MISFIT:
        return MISFIT, []
    return ranked[0][0], [(columns[at], figure) for at, figure in best.pop()]
