"""The words of a regimen that is typed as a prescription. Each is used, or refused by name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from etascope.core.errors import EtascopeError
from etascope.language.model import Model
from etascope.project.reading.calendar import MOMENT
from etascope.project.reading.frequencies import FREQUENCY, NUMBER, TIME_UNIT
from etascope.project.reading.routes import route_words

EXAMPLE = "Write it as “500 mg q12h for 7 days”."


class Says(StrEnum):
    """What a clause tells. The values go into messages."""

    DOSE = "the dose"
    ROUTE = "the route"
    INFUSION = "how it is infused"
    INFUSED = "that it is infused"
    CONTINUOUS = "that it is continuous"
    FREQUENCY = "how often"
    DIVIDED = "the doses in a day"
    SINGLE = "that it is one dose"
    LENGTH = "for how long"
    STEADY = "steady state"
    START = "when it starts"
    DAYS = "on which days"
    CYCLE = "the cycle's length"
    ON_OFF = "the days on and off"
    CYCLES = "the number of cycles"
    ROUNDING = "the rounding"
    CAP = "the largest dose"
    LOAD = "the loading dose"


@dataclass(frozen=True)
class Phase:
    """One dose with its clauses. It follows the phase before it, or goes alongside it."""

    clauses: Mapping[Says, re.Match[str]]
    is_alongside: bool = False

    def __contains__(self, kind: Says) -> bool:
        return kind in self.clauses

    def words(self, kind: Says) -> str:
        return self.clauses[kind][0] if kind in self else ""

    def value(self, kind: Says, group: str = "value") -> str:
        return (self.clauses[kind].groupdict().get(group) or "") if kind in self else ""


_TIME = rf"{NUMBER}[- ]?{TIME_UNIT}"
_BARE_TIME = rf"{NUMBER}(?: ?{TIME_UNIT})?"
_DAYS = r"\d+(?: ?(?:-|–|to) ?\d+)?"
_NOT_A_DAY = rf"(?! ?(?:cycles?|doses?|times|{TIME_UNIT})|-day|\d)"


def _patterns(model: Model) -> list[tuple[Says, str]]:
    """In the order in which they are tried: a number is the dose only if it is nothing else."""
    units = [r"(?:[mµμunpk]|mc|micro|milli)?(?:g(?:ram)?s?|mol|eq)", r"[mk]?i?u", "units?"]
    units += [re.escape(model.unit("dosing"))] if model.unit("dosing") else []
    amount = rf"{NUMBER}(?: ?(?:{'|'.join(units)})\b)?"
    per = r"(?: ?/ ?| per )"
    routes = "|".join(map(re.escape, sorted(route_words(model), key=len, reverse=True)))
    return [
        (Says.LOAD, r"(?:\+ ?|with (?:a |the )?|after (?:a |the )?)load(?:ing(?: dose)?)?"),
        (Says.STEADY, r"(?:at )?(?:steady[- ]state|ss)"),
        (Says.CYCLE, rf"(?:(?:of|in) )?(?:an? |each |every )?(?P<value>{_TIME}) cycles?"),
        (Says.ON_OFF, rf"(?:for )?(?P<value>{_TIME}) on(?:,| and| ?/)? ?(?P<off>{_TIME}) off"),
        (Says.CYCLES, r"(?:for |[x×] ?)?(?P<value>\d+) cycles?"),
        (Says.FREQUENCY, rf"(?:(?P<divided>divided|split) )?(?P<value>{FREQUENCY})"),
        (Says.DIVIDED, r"(?:divided )?(?:in|into) (?P<value>\d+|two|three|four) (?:divided |equal )?doses"),
        (Says.SINGLE, r"(?:as )?(?:an? )?(?:single(?: dose)?|load(?:ing(?: dose)?)?(?: of)?)|once|stat"),
        (Says.CONTINUOUS, r"(?:as |by )?(?:a )?continuous(?:ly)?"),
        (Says.INFUSION, rf"over (?P<value>{_BARE_TIME})"),
        (Says.INFUSION, rf"(?:as )?(?:an? )?(?P<value>{_TIME})(?= (?:iv )?infusion)"),
        (Says.INFUSION, rf"at (?P<value>{amount} ?/ ?{TIME_UNIT})"),
        (Says.INFUSION, r"(?:as )?(?:a )?(?:bolus|push)"),
        (Says.INFUSED, r"(?:as an |by )?infus(?:ion|ed)"),
        (
            Says.DAYS,
            rf"(?:on )?days? (?P<value>{_DAYS}(?:(?:, ?|,? and ){_DAYS}{_NOT_A_DAY})*)(?![\d:]| \d+:)",
        ),
        (Says.START, rf"(?:from|(?:start|beginn)ing(?: on| at| in)?|at|on|in) (?P<value>{MOMENT})"),
        (Says.START, rf"(?:from|(?:start|beginn)ing at|at) (?P<value>-?{_BARE_TIME})"),
        (Says.LENGTH, rf"(?:for |[x×] ?)(?P<value>{NUMBER} ?{TIME_UNIT})"),
        (Says.LENGTH, r"(?:for |[x×] ?)?(?P<value>\d+) doses?"),
        (Says.LENGTH, r"[x×] ?(?P<value>\d+)"),
        (Says.ROUNDING, rf"round(?:ed)? to (?:the )?(?:nearest )?(?P<value>{amount})"),
        (
            Says.CAP,
            rf"(?:max(?:imum|\.)?(?: of)?|cap(?:ped)?(?: at)?|up to|at most) (?P<value>{amount})"
            rf"(?:(?:{per}| a )(?P<per>day|dose))?",
        ),
        (Says.ROUTE, rf"(?:into )?(?P<value>{routes})"),
        (Says.DOSE, r"(?P<bands>(?:by (?:\w+ )?)?bands?)|(?P<placebo>placebo)"),
        (
            Says.DOSE,
            rf"(?P<value>{amount})(?:{per}(?P<size>kg|m\^?[2²]))?"
            rf"(?:{per}dose|(?:{per}| an? )(?P<per>{TIME_UNIT}))?",
        ),
    ]


def read_phases(text: str, model: Model) -> list[Phase]:
    text = " ".join(text.split()).rstrip(".")
    if not text:
        raise EtascopeError(f"A regimen needs a dose. {EXAMPLE}")
    # A clause ends where a word ends, so that “q8hx3” and “500 mgs/kilo” are not half read.
    clauses = [
        (kind, re.compile(rf"(?:{each})(?=[ ,;()+]|$)", re.IGNORECASE)) for kind, each in _patterns(model)
    ]
    joint = re.compile(r"(?:and )?then\b|followed by\b|(?P<alongside>plus\b|\+)", re.IGNORECASE)
    phases: list[Phase] = []
    said: dict[Says, re.Match[str]] = {}
    at, is_alongside = 0, False
    while (at := len(text) - len(text[at:].lstrip(" ,;()"))) < len(text):
        found = next(((kind, match) for kind, each in clauses if (match := each.match(text, at))), None)
        if found:
            kind, match = found
            if kind in said:
                raise EtascopeError(
                    f"“{said[kind][0]}” and “{match[0]}” would both be {kind}."
                    + (" Put “then” between two doses, and a unit after a time." if kind is Says.DOSE else "")
                )
            said[kind], at = match, match.end()
        elif joined := joint.match(text, at):
            phases.append(Phase(said, is_alongside))
            said, at, is_alongside = {}, joined.end(), bool(joined["alongside"])
        else:
            word = " ".join(
                text[at:].split()[: 2 if re.match(r"(for|over|at|on|from|in) ", text[at:]) else 1]
            )
            raise EtascopeError(f"“{word.rstrip(',;')}” is not understood. {EXAMPLE}")
    phases.append(Phase(said, is_alongside))
    if any(Says.DOSE not in phase for phase in phases):
        where = " on each side of “then” or “plus”" if len(phases) > 1 else ""
        raise EtascopeError(f"A dose is needed{where}. {EXAMPLE}")
    return phases
