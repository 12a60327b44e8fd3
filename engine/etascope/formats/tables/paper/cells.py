"""The numbers and the units in printed text."""

import re
import unicodedata
from dataclasses import dataclass

_NUMBER = r"[-+<]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_TAG = r"RSE|SE|CV|SD|variance|var|IIV|BSV|shrinkage|(?:\d\d ?% ?)?CI"
_BASE = (
    r"(?:[mdµμu]?l|lit(?:er|re)s?|(?:[mµμunp]|mc)?g|[mµμun]?mol|[µμun]M|I?U|h|hrs?|hours?|min|d|days?|weeks?)"
)
_POWER = r"(?:\^?\(?-1\)?|⁻¹)?"
_SIZE = r"\(?(?:\d+(?:\.\d+)? ?)?(?:kg|m\^?[2²])\)?(?:\^?-?\d(?:\.\d+)?|⁻¹)?"
_JOINT = r"(?: ?[/·*⋅×] ?| per |[ .])"
UNIT = rf"(?<![\w/])(?:1 ?/ ?|/ ?|per )?{_BASE}{_POWER}(?:{_JOINT}(?:{_BASE}{_POWER}|{_SIZE}))*(?![^\W²]|/)"
COVARIATE_UNIT = rf"(?:ml/min/1\.73 ?m\^?2|kg/m\^?2|m\^?2|cm|kg|years?|months?|{_BASE}(?:/{_BASE})?)(?![\w/])"
_WORDS = re.compile(
    r"\s*(?:(?P<fixed>[(\[]?fix(?:ed)?\b\.?[)\]]?)"
    r"|(?P<blank>[(\[]?(?:-+|n\.?/?[ade]\.?|\.{1,3}|…|/)[)\]]?(?=\s|$))"
    rf"|(?P<unit>{UNIT}|\({UNIT}\)\^?[2²]?)|[,;*†‡§¶#]|(?-i:[a-f])(?![\w/]))",
    re.IGNORECASE,
)
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"


@dataclass(frozen=True)
class Figure:
    """A printed number or interval. A dash that stands for an empty cell has no numbers."""

    text: str
    numbers: tuple[str, ...] = ()
    is_bracketed: bool = False
    is_percent: bool = False
    tag: str = ""  # What the text itself calls it, in lower case: "rse", "cv", "90% ci" and so on.


@dataclass(frozen=True)
class Figures:
    figures: tuple[Figure, ...] = ()
    unit: str = ""
    is_fixed: bool = False


def tidy(text: str) -> str:
    """One spelling for dashes, spaces and powers of ten, and no raised footnote marks."""
    text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3}\b)", "", text)  # A thin space groups thousands.
    text = re.sub(r"[−\u2010-\u2014]", "-", re.sub(r"[^\S\t\n]", " ", text))
    text = re.sub(
        rf"(?<=\d) ?[×x*·] ?10(?:\^\(?(-?\d+)\)?|(⁻?[{_SUPERSCRIPTS}]+)| ?(-\d+))",
        lambda found: "e" + plain(found[1] or found[2] or found[3]),
        text,
    )
    left, sign, right = text.partition("=")  # In an equation, raised digits are a power.
    right = re.sub(rf"(/ ?[\d.]+)([{_SUPERSCRIPTS}]+)", lambda found: f"{found[1]}^{plain(found[2])}", right)
    raised = rf"⁻?[{_SUPERSCRIPTS}]+(?:[·.][{_SUPERSCRIPTS}]+)?"
    text = (
        left
        + sign
        + re.sub(
            rf"(?<=[A-Z)])(?<!L\))(?<![^A-Z][A-Z]){raised}|(?<=\d){raised}(?= ?[-+×*/)])",
            lambda found: "^" + plain(found[0]).replace("·", "."),
            right,
        )
    )
    text = re.sub(rf"[ᵃᵇᶜᵈᵉᶠᵍ\u200b]|(?<=\d)[{_SUPERSCRIPTS}]+", "", text)
    text = re.sub(r"\b(h|hr|day|min|kg) ?- ?1\b(?![.,]\d)", r"\1-1", text)
    return re.sub(" +", " ", re.sub(r"(?<=\d)·(?=\d)", ".", text)).strip(" ")


def plain(text: str) -> str:
    """Subscripts and superscripts on the line."""
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def _figure_at(text: str, at: int, dash: str) -> re.Match[str] | None:
    before, after = (
        rf"(?:(?P<tag>±|%? ?(?:{_TAG})) ?%?[ :=]*)?",
        rf"(?: ?(?P<after>{_TAG})\b(?![ :=]*[-\d]))?",
    )
    first, last, percent = rf"(?P<first>{_NUMBER})", rf"(?P<last>{_NUMBER})", r"(?P<percent> ?%)?"
    for pattern in (
        rf"(?P<open>[(\[]) ?{before}{first}{percent}(?: ?(?:-|to|[,;]) ?{last} ?%?)?{after} ?[)\]]",
        rf"(?P<open>){before}{first}{percent}(?:(?:{dash}| to ){last}%?)?{after}(?![\d.]|-\d)",
    ):
        if found := re.compile(rf"\s*{pattern}", re.IGNORECASE).match(text, at):
            return found
    return None


def figures_in(text: str, *, spaced_ranges: bool = True) -> Figures | None:
    """What a cell, or the end of a line, holds. None if any of it is not a number, a unit or a mark.

    Between numbers that only spaces part, "3 - 5" may be an interval, or two numbers and an empty cell.
    """
    text, at, unit, is_fixed = tidy(text), 0, "", False
    figures: list[Figure] = []
    while at < len(text):
        is_rate = re.compile(r"\s*\(?1 ?/").match(text, at)
        if not is_rate and (found := _figure_at(text, at, "-|, | - " if spaced_ranges else "-|, ")):
            tag = (found["tag"] or found["after"] or "").lower()
            figures.append(
                Figure(
                    found[0].strip(),
                    tuple(filter(None, (found["first"], found["last"]))),
                    bool(found["open"]),
                    "%" in found[0] and not tag.endswith("ci"),
                    {"±": "se", "var": "variance", "bsv": "iiv"}.get(tag, tag.strip("% ")),
                )
            )
        elif (found := _WORDS.match(text, at)) and not (unit and found["unit"]):
            unit, is_fixed = unit or found["unit"] or "", is_fixed or bool(found["fixed"])
            figures += [Figure("")] if found["blank"] else []
        else:
            return None
        at = found.end()
    return Figures(tuple(figures), unit, is_fixed)


def split_off_unit(name: str) -> tuple[str, str]:
    """The name without its unit, and the unit, in "CL/F (L/h)", "ka, h-1" or "V L/70 kg"."""
    name = tidy(name)
    for pattern in (rf"[(\[,;] ?(\(?{UNIT}(?:\)\^?[2²])?) ?(?=[)\],;]|$)", rf" (?:in )?({UNIT})$"):
        for found in re.finditer(pattern, name, re.IGNORECASE):
            unit = found[1]
            if unit.count(")") != unit.count("("):
                unit = f"({unit}" if unit.endswith(("2", "²")) else unit.strip("()")
            before, after = name[: found.start()], name[found.end() :]
            if found[0][0] in "([" and after[:1] in (")", "]"):
                after = after[1:]
            elif found[0][0] in "([" and after:
                after = found[0][0] + after[1:]
            if not re.search(r"(?<!\w)\d[\d.]+$", before):  # In "at 100 mL/min" it is a covariate's.
                return " ".join(f"{before} {after}".split()), unit
    return name, ""


def split_off_size(unit: str) -> tuple[str, str, float | None, float]:
    """For L/h/70 kg: the rest of the unit, the covariate, its stated value and its power."""
    unit = plain(unit)
    found = re.search(
        r"(?: ?[/·*⋅×.] ?| per | )\(?(\d+(?:\.\d+)?)? ?(kg|m\^?2)\)?(?:\^?-?(\d(?:\.\d+)?))?",
        unit,
        re.IGNORECASE,
    )
    if not found:
        return unit, "", None, 1.0
    rest, covariate = unit[: found.start()] + unit[found.end() :], "WT" if found[2].lower() == "kg" else "BSA"
    return rest, covariate, float(found[1]) if found[1] else None, float(found[3] or 1)
