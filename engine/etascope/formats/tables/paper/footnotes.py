"""The statements in a table's title and footnotes, and which of them cannot change the model."""

import re
from collections.abc import Sequence

from etascope.formats.tables.paper.cells import plain
from etascope.formats.tables.paper.columns import INTERVAL

_BREAK = re.compile(
    r"; ?|(?<!\bvs)(?<!\.[ge])(?<!\bal)\. (?=[^\d\s(\[]|\d+ ?%)|,? (?=where\b)"
    r"|(?:,? and|,) (?=[^\s\d][^\s=]*(?: \([^()]*\))? ?=)"
)
_TITLE = r"(?:supplementary )?table (?:\w*\d+|[IVX]+)\b"
_TERM = r"(?:\d\d ?% ?)?[^\s,;=]{1,14}(?: CI)?"
_CHANGES = re.compile(
    r"(?i)\b(?:allometrically|allometr\w+ (?:scal|model)\w*|allometry|scaled|(?:normali|standardi)[sz]ed"
    r"|logit|cent(?:e?red|ered)|fixed (?:to|at)|higher|greater|larger|smaller|faster|slower"
    r"|lower(?! limit| bound)|(?:increas|decreas|reduc|doubl|halv|multipli|divid)(?:ed|e?s)"
    r"|twice|\w*fold|capped|truncated|per (?:kg|kilogram)|proportional to|box.cox)\b"
)
# Numbers that describe the study or a unit.
_IDLE_NUMBERS = re.compile(
    rf"(?i){_TITLE}|{INTERVAL}|\b(?:2\.5|97\.5|5|95)(?:%|th)(?= and| percentile|\s*$|\t)|\b(?:2|97)\.5\b%?"
    r"|\bn ?= ?[\d,]+|\b(?:model|run|phase|study) \d+|1\.73 ?m|(?<=[^\W\d])(?:[-^]\d|\d+)(?:[,/]\d)?"
    r"|[\d,]+ (?:\w+ ){0,2}(?:patients|subjects|adults|children|infants|neonates|volunteers|samples|runs"
    r"|replicates|bootstraps?|data ?sets)|\b[123]-compartment"
)
_OF_THE_FIT = re.compile(r"(?i)\W*(?:[a-e] )?(?:%? ?RSE|(?:η|eta|ε)?[- ]?shrinkage|n|OFV)\b[^=]{0,6}=")


def says_it_differs(text: str) -> bool:
    """Whether text has words such as "lower", "scaled" or "fixed to"."""
    return bool(_CHANGES.search(text))


def could_change_model(text: str) -> bool:
    """Whether text holds an equation, a quantity, or a word such as "scaled"."""
    rest = _IDLE_NUMBERS.sub(" ", plain(text))
    return says_it_differs(text) or bool(re.search(r"\d|=.*(?:[θβ×*^+·]| x |\(\w+/\w+\)\w|exp\()", rest))


def is_sentence(text: str) -> bool:
    """A number at its end is part of it, and no estimate."""
    return bool(re.search(r"\b(?:was|were|is|are|weighs|has)\b|\b(?:and|fixed to) [\d.]+$", text))


def _is_abbreviation(text: str) -> bool:
    if re.search(r"(?i)\b(?:was|were|has|had|depends?)\b", text):
        return False
    if re.fullmatch(r"(?:IIV|BSV|IOV|RUV),? (?:%? ?CV|SD|variance)\b[^.;]*", text):
        return False  # The heading of a section.
    if re.match(rf"(?:where )?{_TERM}(?: ?[,:=] ?| is )(?:[^\W\d][\w-]|2\.5th)", text):
        return not re.search(r"= ?\S+$", text) or bool(re.search(r"= ?[a-z-]{4,}\.?$", text))
    items = text.split(", ")  # Some journals put nothing between a term and its meaning.
    return len(items) > 1 and all(re.match(r"\S*[A-Zθω\u03c3η]\S* [a-z]", each) for each in items)


def is_remark(text: str) -> bool:
    """Whether all of a line is a title, abbreviations, or a note on the fit."""
    parts = _parts(re.sub(r"(?i)^(?:abbreviations?|notes?)\b[:.]? ?", "", text.strip()))
    is_title = bool(re.match(rf"(?i){_TITLE}", text))
    return bool(text.strip()) and all(
        (_OF_THE_FIT.match(part) and not says_it_differs(part))
        or (
            not could_change_model(part)
            and (
                (is_title and at < 2)
                or _is_abbreviation(part)
                or re.match(r"(?i)(?:values|data|results) are (?:presented|shown|expressed|given) as\b", part)
            )
        )
        for at, part in enumerate(parts)
    )


def _depth(text: str) -> int:
    return len(re.findall(r"[(\[]", text)) - len(re.findall(r"[)\]]", text))


def _parts(text: str) -> list[str]:
    parts, start = [], 0
    for found in _BREAK.finditer(text):
        if _depth(text[start : found.start()]) <= 0 and re.search(r"[^\W\d]", text[found.end() :]):
            parts.append(text[start : found.start()])
            start = found.end()
    return [each.strip(" ;") for each in (*parts, text[start:]) if each.strip(" ;")]


def statements_in(line: str, *, has_figures: bool) -> list[str]:
    """A footnote's statements, so that each can be used or left out. A run of abbreviations stays whole."""
    parts = _parts(line.strip())
    is_footnote = "=" in line or not has_figures or any(map(is_remark, parts[:-1]))
    if "\t" in line.strip() or len(parts) < 2 or not is_footnote or is_remark(line):
        return [line]
    statements: list[str] = []
    for part in parts:
        if statements and is_remark(joined := f"{statements[-1]}; {part}"):
            statements[-1] = joined
        else:
            statements.append(part)
    return statements


def with_whole_equations(lines: Sequence[str]) -> list[str]:
    """An equation may be wrapped over lines."""
    whole: list[str] = []
    for line in lines:
        last = whole[-1].strip() if whole else ""
        is_cut = (
            re.search(r"[×·+/^=]$| [x*-]$", last)
            or _depth(last) > 0
            or re.match(r"[×·+^]|x |\(\w+ ?[-+/]", line)
        )
        if "=" in last and "\t" not in last + line.strip() and is_cut:
            whole[-1] = f"{last} {line}"
        else:
            whole.append(line)
    return whole
