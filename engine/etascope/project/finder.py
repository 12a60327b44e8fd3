"""The dose finder: every practical regimen against the targets, and the best one for each stratum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from etascope.analysis.statistics import Shares, Summary, shares, summarise
from etascope.dosing.regimen import Series
from etascope.errors import EtascopeError
from etascope.language.calculus import is_affine
from etascope.language.graph import ZERO, Kind, substitute, symbols
from etascope.language.model import DOSE_AMOUNT
from etascope.numbers import format_number
from etascope.progress import Progress, no_progress, part_of
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.measuring import Measurer, page_notice
from etascope.project.questions import STEADY, Measure
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who, study_of


@dataclass(frozen=True)
class Candidate:
    dose: float
    interval: float
    infusion: float
    count: int
    row: int  # The row of the reference regimen's dosing table that it replaces.
    dose_text: str
    schedule_text: str

    @property
    def name(self) -> str:
        return f"{self.dose_text} {self.schedule_text}".strip()


@dataclass(frozen=True, eq=False)
class Findings:
    project: Project
    candidates: tuple[Candidate, ...] = ()
    strata: tuple[str, ...] = ()
    shares: tuple[tuple[Shares, ...], ...] = ()  # By candidate and stratum.
    summaries: tuple[tuple[Summary, ...], ...] = ()  # Of the first target's measure.
    best: tuple[int | None, ...] = ()  # For each stratum that has subjects.
    verdict: str = ""
    heading: str = ""
    dose_unit: str = ""
    limits: tuple[float, float] = (0.0, 0.0)
    goal: float = 0.0
    notice: str = ""


def _varied_row(study: Study) -> tuple[int, Series]:
    """The series that the candidates replace: the one that repeats, or else the only one."""
    arm = study.reference
    rows = [index for index, row in enumerate(study.project.regimens[arm.index].doses) if not row.is_blank]
    varied = arm.planned.maintenance or arm.planned.series
    if arm.has_cycles or len(varied) != 1:
        raise EtascopeError(
            "The finder varies one series of doses, without cycles. "
            f"Make such a regimen the reference, in place of {arm.name}."
        )
    return rows[arm.planned.series.index(varied[0])], varied[0]


def _candidates(study: Study, row: int, series: Series) -> Iterator[Candidate]:
    search, unit = study.search, study.model.unit("time")
    doses = search.doses
    if not search.per:  # A flat dose goes by what is really given.
        doses = tuple(dict.fromkeys(series.sizing.practical(np.array(doses)).tolist()))
    for interval, infusion, dose in product(
        search.intervals or [series.interval], search.infusions or [series.duration], doses
    ):
        if infusion <= interval or not interval:
            # The treatment lasts as long as the reference's.
            count = (
                max(round(series.count * series.interval / interval), 2)
                if series.count > 1 or interval != series.interval
                else 1
            )
            schedule = [f"every {format_number(interval)} {unit}"] * bool(interval) + [
                f"over {format_number(infusion)} {unit}"
            ] * bool(infusion and search.infusions)
            yield Candidate(
                dose,
                interval,
                infusion,
                count,
                row,
                f"{format_number(dose)} {search.dose_unit}".strip(),
                " ".join(each.strip() for each in schedule),
            )


def _arm(study: Study, series: Series, candidate: Candidate) -> Arm:
    arm, sizing = study.reference, replace(series.sizing, covariate=study.search.per, bands=())
    rate = 0.0 if study.search.infusions else series.rate
    new = replace(
        series,
        amount=candidate.dose,
        interval=candidate.interval,
        duration=candidate.infusion,
        rate=rate,
        count=candidate.count,
        sizing=sizing,
    )
    regimen = replace(
        arm.planned, series=tuple(new if each is series else each for each in arm.planned.series)
    )
    return replace(arm, name=candidate.name, regimen=regimen, planned=regimen)


def _is_proportional(study: Study, series: Series) -> bool:
    """Whether twice the dose gives exactly twice the output, so that one solve serves all doses."""
    model, regimen = study.model, study.reference.planned
    others = [each for each in regimen.series if each is not series]
    if regimen.rules or series.rate or series.sizing.strengths or series.sizing.cap < np.inf:
        return False
    if others and any(
        target.question.window.name != STEADY or target.question.measure is Measure.ACCUMULATION
        for target in study.targets
    ):
        return False
    nodes = [
        *(each.derivative for each in model.compartments),
        *(model.outputs[each.question.output].prediction for each in study.targets),
    ]
    dosing = [node for each in model.compartments for node in (each.bioavailability, each.lag)]
    empty = substitute(nodes, {each.amount: ZERO for each in model.compartments})
    unforced = all(node is ZERO for node in [*empty, *(each.initial for each in model.compartments)])
    by_amount = any(
        fact is DOSE_AMOUNT or fact.name == "last_amount" for fact in symbols([*nodes, *dosing], Kind.HISTORY)
    )
    return unforced and not by_amount and is_affine(nodes, Kind.STATE)


def find_doses(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Findings]:
    study = study_of(project, "targets", "finder")
    if not study.targets or not study.search.doses:
        yield Findings(
            project,
            verdict="List the doses to try."
            if study.targets
            else "State a target on the Targets page first.",
        )
        return
    row, series = _varied_row(study)
    candidates, strata, goal = (
        tuple(_candidates(study, row, series)),
        study.strata(project.subjects),
        study.search.goal,
    )
    if not candidates:
        raise EtascopeError("Every infusion is longer than every interval.")
    proportional, measurer = _is_proportional(study, series), Measurer(study, Who(), cache)
    all_shares, summaries = [], []
    for number, candidate in enumerate(candidates):
        solved = replace(candidate, dose=study.search.doses[0]) if proportional else candidate
        measurer.who, measurer.scale = (
            Who(progress=part_of(progress, number, len(candidates))),
            candidate.dose / solved.dose,
        )
        measurer.who.progress(0)
        arm = _arm(study, series, solved)
        values, verdict = measurer.judged(arm, study.targets)
        beyond = measurer.beyond(arm, study.targets[0].question, values[0])
        all_shares.append(tuple(shares(verdict[-1][members]) for _, members in strata.groups()))
        summaries.append(
            tuple(summarise(values[0][members], beyond[members]) for _, members in strata.groups())
        )
    best = tuple(
        _best(candidates, [each[stratum] for each in all_shares], goal)
        for stratum in range(len(strata.names))
    )
    reached = [all_shares[index][stratum].within for stratum, index in enumerate(best) if index is not None]
    verdict_text = f"The goal of {goal:g}% is reached. The lowest daily dose that reaches it is marked."
    if min(reached) < goal:
        where = "" if max(reached) < goal else " in every stratum"
        verdict_text = (
            f"The goal of {goal:g}% cannot be reached{where} with these regimens. "
            f"The best possible is {min(reached):.1f}%"
        )
        verdict_text += f" to {max(reached):.1f}%." if len(reached) > 1 else "."
    if series.sizing.strengths or series.sizing.cap < np.inf:
        verdict_text += f" Doses are rounded and capped as in {study.reference.name}."
    if study.reference.regimen != study.reference.planned:
        verdict_text += " Changes to single doses are left out: every dose is taken as planned."
    first = study.targets[0]
    yield Findings(
        project,
        candidates,
        strata.names,
        tuple(all_shares),
        tuple(summaries),
        best,
        verdict_text,
        first.question.heading(study.model),
        study.search.dose_unit,
        (first.low, first.high),
        goal,
        page_notice(measurer),
    )


def _best(candidates: tuple[Candidate, ...], results: list[Shares], goal: float) -> int | None:
    """Of those that reach the goal, the least drug and then the least bother; otherwise the highest share."""

    def rank(index: int) -> tuple[float, ...]:
        each, within = candidates[index], results[index].within
        return -min(within, goal), each.dose / (each.interval or 1), -each.interval, each.infusion, -within

    return min(range(len(candidates)), key=rank) if results[0].count else None
