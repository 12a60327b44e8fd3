"""Windows that are counted from a dose: "2 h after the dose at steady state", "before dose 3"."""

import math
import re

from etascope.core.errors import EtascopeError
from etascope.metrics.windows import LAST_DOSE, STEADY, Window
from etascope.project.reading.quantities import parse_time

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_DOSE = r"(?:dose|dosing|infusion)"
_NTH = rf"\d+(?:st|nd|rd|th)|{'|'.join(_ORDINALS)}"
_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
_UNIT = r"(?:min(?:ute)?s?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:ee)?ks?)"
_END = r"(?:the )?end of (?:the |an? )?"
# In "after the dose 8-12" the number is a limit.
NUMBERED_DOSE = rf"(?:the )?(?:(?:{_NTH}) {_DOSE}|{_DOSE} #?\d+(?![.,]?\d| ?(?:-|to\b|and\b)))"
_ANY_DOSE = rf"(?:{NUMBERED_DOSE}|(?:the |an? |each )?(?:last )?{_DOSE})"
AT_STEADY_STATE = " at steady state"


def after_a_dose(*, needs_unit: bool) -> str:
    """A pattern for one moment. In "Tmax < 2 h after the first dose" the time is a limit, and so is none."""
    no_limit = r"(?<![<>≤≥-])(?<![<>≤≥-] )(?<!\bto )(?<!\band )(?<!\d,)"
    length = rf"{no_limit}(?P<after>{_NUMBER} ?{_UNIT}{'' if needs_unit else '?'})"
    return rf"(?:(?:at )?{length} (?:after |post[- ]?)(?:{_END})?|(?:at )?{_END}){_ANY_DOSE}"


def dose_number(words: str) -> int:
    """The dose that the words name, counted from 1. It is -1 for the last, and 0 if they name none."""
    if not (match := re.search(rf"(?i)\b({_NTH}|last) {_DOSE}|{_DOSE} #?(\d+)", words)):
        return 0
    word = (match[1] or match[2]).lower()
    if word == "last":
        return -1
    number = _ORDINALS.index(word) + 1 if word in _ORDINALS else int(word.rstrip("stndrh"))
    if not number:
        raise EtascopeError("The first dose is number 1.")
    return number


def moment_words(after: str, dose: int, *, from_end: bool) -> str:
    """As `parse_dose_window` reads them. Dose 0 is any dose at steady state."""
    noun = "infusion" if from_end else "dose"
    which = f"{noun} {dose}" if dose > 0 else f"the last {noun}" if dose else f"the {noun}{AT_STEADY_STATE}"
    return f"{f'{after} after ' if after else ''}{'the end of ' * from_end}{which}"


def parse_dose_window(text: str, unit: str) -> Window | None:
    text = " ".join(text.split())
    if match := re.fullmatch(rf"(?i)(?:the )?(?:interval )?(before )?{NUMBERED_DOSE}", text):
        number = dose_number(text)
        if match[1] and number == 1:
            raise EtascopeError("No interval comes before the first dose.")
        name = f"Interval before dose {number}" if match[1] else f"Dose {number}"
        return Window(name, dose=number - bool(match[1]))
    if not (
        match := re.fullmatch(rf"(?i){after_a_dose(needs_unit=False)}(?P<steady>,?{AT_STEADY_STATE})?", text)
    ):
        return None
    number, from_end = dose_number(text), bool(re.search("(?i)end of|infusion", text))
    if number and match["steady"]:
        raise EtascopeError("A steady state has no first or last dose. Name the dose or the steady state.")
    after = parse_time(match["after"], unit) if match["after"] else 0.0
    if not (after or from_end) or not math.isfinite(after):
        raise EtascopeError("The time after a dose must be above 0. For the value before it, choose Trough.")
    name = STEADY if not number else LAST_DOSE if number < 0 else f"Dose {number}"
    words = moment_words(match["after"] or "", number, from_end=from_end)
    return Window(name, dose=number, after=after, from_end=from_end, words=words)
