"""The dose finder: every practical regimen against the targets, and the best one for each stratum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.analyses.answer import Analysis, Answer, TextTable, Work
from etascope.analyses.dose_finder.candidates import REPEATING, Candidate, Varied
from etascope.analyses.dose_finder.figure import against_dose
from etascope.analyses.dose_finder.question import FinderQuestion, read_question
from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.share_cells import (
    interval_text,
    percent_text,
    share_cells,
    targets_phrase,
    unsolved_heading,
)
from etascope.core.errors import EtascopeError
from etascope.core.notes import as_notes
from etascope.core.progress import part_of, unmeasured
from etascope.dosing.regimen import Regimen, Sizing
from etascope.expressions.calculus import is_affine
from etascope.expressions.graph import ZERO, Kind, substitute, symbols
from etascope.language.model import DOSE_AMOUNT
from etascope.metrics.measures import ACCUMULATION
from etascope.metrics.statistics import Shares, combined, shares, summarise, verdicts
from etascope.metrics.strata import Strata
from etascope.metrics.windows import STEADY
from etascope.project.study import Study, SubjectSample


@dataclass(frozen=True, eq=False, kw_only=True)
class FinderAnswer(Answer):
    """Its tables are of the best regimens, and of all. It has a figure for each stratum that has subjects."""

    candidates: tuple[Candidate, ...] = ()
    strata: tuple[str, ...] = ()
    shares: tuple[tuple[Shares, ...], ...] = ()  # By candidate and stratum.
    best: tuple[int | None, ...] = ()  # For each stratum. None where no regimen puts anybody on target.
    dose_unit: str = ""
    goal: float = 0.0
    has_sides: bool = True  # False with several targets.
    unsolved_heading: str = ""

    def row(self, index: int | None, stratum: int) -> dict[str, str]:
        """A candidate's row of a table."""
        row = {"Stratum": self.strata[stratum]} if len(self.strata) > 1 else {}
        if index is None:
            return row | {"Regimen": "None"}
        found = self.shares[index][stratum]
        cells = share_cells(found, has_sides=self.has_sides, unsolved_heading=self.unsolved_heading)
        cells = {heading: cell for heading, cell in cells.items() if cell}
        return row | {"Regimen": self.candidates[index].name, **cells, "Subjects": f"{found.count:,}"}


def _is_proportional(varied: Varied) -> bool:
    """Whether twice the dose gives exactly twice the output, so that one solve serves all doses."""
    model, questions = varied.study.model, [each.question for each in varied.question.targets]
    if varied.arm.planned.rules or any(each.is_measured for each in questions):
        return False
    if any(each.rate or each.sizing.strengths or each.sizing.cap < np.inf for each in varied.series):
        return False
    # A loading dose that stays plays no part in a steady state.
    is_steady = all(each.window.name == STEADY and each.metric is not ACCUMULATION for each in questions)
    if varied.kept and not (is_steady and _only_loading_is_kept(varied)):
        return False
    nodes = [
        *(each.derivative for each in model.compartments),
        *(model.outputs[each.output].prediction for each in questions),
    ]
    dosing = [node for each in model.compartments for node in (each.bioavailability, each.lag, each.duration)]
    empty = substitute(nodes, {each.amount: ZERO for each in model.compartments})
    unforced = all(node is ZERO for node in [*empty, *(each.initial for each in model.compartments)])
    facts = symbols([*nodes, *filter(None, dosing)], Kind.HISTORY)
    by_amount = any(fact is DOSE_AMOUNT or fact.name == "last_amount" for fact in facts)
    return unforced and not by_amount and is_affine(nodes, Kind.STATE)


def _only_loading_is_kept(varied: Varied) -> bool:
    rows = [varied.regimen.doses[index] for index in varied.kept]
    return varied.question.vary in ("", REPEATING) and not any(row.interval.strip() for row in rows)


def answer(study: Study, question: FinderQuestion, work: Work) -> Iterator[FinderAnswer]:
    targets, goal, progress = question.targets, question.goal, work.progress
    if not targets:
        yield FinderAnswer(sentence="There is no target yet.")
        return
    varied = Varied.of(study, question)
    candidates, strata = tuple(varied.candidates()), question.split.strata(study)[study.reference]
    if not candidates:
        raise EtascopeError("Every infusion is longer than every interval.")
    proportional = _is_proportional(varied)
    measurer, all_shares, summaries, arms = Measurer(study, SubjectSample(), work.cache), [], [], {}
    for number, candidate in enumerate(candidates):
        solved = candidate
        if proportional:
            solved = varied.candidate(candidates[0].dose, candidate.interval, candidate.infusion)
        measurer.who = SubjectSample(progress=part_of(progress, number, len(candidates)))
        measurer.scale = candidate.dose / solved.dose if proportional else 1.0
        measurer.who.progress(0)
        arm = arms[candidate.interval] = solved.arm(study)
        values, verdict = measurer.judged(arm, targets)
        ranked = [measurer.ranked(arm, each.question, own) for each, own in zip(targets, values, strict=True)]
        all_shares.append(tuple(shares(verdict[-1][members]) for _, members in strata.groups()))
        summaries.append([[summarise(own[members]) for own in ranked] for _, members in strata.groups()])
    only_limit = _met_without_drug(varied, strata, work)
    best = tuple(
        _best(candidates, [each[stratum] for each in all_shares], goal, highest=only_limit[stratum])
        for stratum in range(len(strata.names))
    )
    asked = f"{targets_phrase(targets, study.model, list(arms.values()))}; {question.split.whom(study)}"
    found = FinderAnswer(
        sentence=f"{asked}. {varied.describe()}",
        candidates=candidates,
        strata=strata.names,
        shares=tuple(all_shares),
        best=best,
        dose_unit=varied.dose_unit,
        goal=goal,
        has_sides=len(targets) == 1,
        unsolved_heading=unsolved_heading(measurer, [each for own in all_shares for each in own]),
        notes=as_notes([*measurer.notes(), *_notes(varied, candidates)]),
    )
    filled = [stratum for stratum, each in enumerate(all_shares[0]) if each.count]
    tables = (
        TextTable.of([found.row(best[stratum], stratum) for stratum in filled], "Best regimens"),
        TextTable.of(
            [found.row(index, each) for each in filled for index in range(len(candidates))], "All regimens"
        ),
    )
    figures = tuple(
        against_dose(
            strata.names[stratum],
            candidates,
            [each[stratum] for each in summaries],
            targets,
            study.model,
            varied.dose_unit,
        )
        for stratum in filled
    )
    yield replace(found, tables=tables, figures=figures, conclusion=_verdict(found, only_limit))


DOSE_FINDER = Analysis(
    "doses",
    "Dose finder",
    "Tries many doses and intervals, and marks the best that meets the targets.",
    read_question,
    answer,
    is_asked=lambda question: bool(question.targets and question.doses),
)


def _met_without_drug(varied: Varied, strata: Strata, work: Work) -> list[bool]:
    """For each stratum: whether the goal is reached on placebo, so that the targets only limit the dose."""
    arm, question = varied.arm, varied.question
    measurer = Measurer(varied.study, SubjectSample(progress=unmeasured(work.progress)), work.cache)
    # A time of the peak or a half-life neither asks for drug nor limits it.
    targets = [
        each
        for each in question.targets
        if each.question.metric.levels or each.question.metric.is_proportional
    ]
    if not targets:
        return [False] * len(strata.names)
    series = tuple(
        replace(each, amount=0.0, rate=0.0, sizing=Sizing(), interval=each.interval or float(each.is_steady))
        for each in arm.planned.series
    )
    answers = measurer.answers(arm.taking(Regimen(series)), [each.question for each in targets])
    each = []
    for values, target in zip(answers, targets, strict=True):
        # Where nothing can be measured, the output is flat: a level is zero, and a time never ends.
        flat = np.full(measurer.count, 0.0 if target.question.metric.is_proportional else np.inf)
        each.append(verdicts(values if isinstance(values, np.ndarray) else flat, target.low, target.high))
    return [shares(combined(each)[members]).within >= question.goal for _, members in strata.groups()]


def _best(
    candidates: Sequence[Candidate], results: list[Shares], goal: float, *, highest: bool
) -> int | None:
    """Of those that reach the goal, the least or the most drug, then the least bother; or the top share."""

    def rank(index: int) -> tuple[float, ...]:
        each, within = candidates[index], results[index].within
        daily = round(each.dose / (each.interval or 1), 12)
        return -min(within, goal), -daily if highest else daily, -each.interval, each.infusion, -within

    return min(range(len(candidates)), key=rank) if any(each.within > 0 for each in results) else None


def _verdict(found: FinderAnswer, only_limit: list[bool]) -> str:
    strata = [stratum for stratum, each in enumerate(found.shares[0]) if each.count]
    marked = [found.shares[found.best[stratum] or 0][stratum] for stratum in strata]
    goal, (least, *_, most) = f"The goal of {found.goal:g}%", sorted(each.within for each in marked * 2)
    if not most:
        return f"{goal} cannot be reached with these regimens: none puts anybody on target."
    if least >= found.goal:
        text = f"{goal} is reached."
    else:
        text = (
            f"{goal} cannot be reached{'' if most < found.goal else ' in every stratum'} with these regimens."
        )
        span = percent_text(least) if least == most else f"{percent_text(least)} to {percent_text(most)}"
        text += f" The highest share among them is {span}%."
    if most >= found.goal:
        sides = {"highest" if only_limit[stratum] else "lowest" for stratum in strata}
        text += f" The best is the {' or '.join(sorted(sides))} daily dose tried that reaches it"
        text += ", since the targets are also met without the drug." if "highest" in sides else "."
    close = [each for each in marked if each.interval[0] < found.goal < each.interval[1]]
    if close:
        text += (
            f" With {close[0].count:,} subjects, {percent_text(close[0].within)}% could be "
            f"{interval_text(*close[0].interval)}%: simulate more to be sure."
        )
    return text


def _notes(varied: Varied, candidates: Sequence[Candidate]) -> Iterator[str]:
    question, reference = varied.question, varied.arm
    if any(each.sizing.strengths or each.sizing.cap < np.inf for each in varied.series):
        yield f"Doses are rounded and capped as in {reference.name}."
    if reference.regimen != reference.planned:
        yield "Changes to single doses are left out: every dose is taken as planned."
    schedules = {(each.interval, each.infusion) for each in candidates}
    if len(schedules) < max(len(question.intervals), 1) * max(len(question.infusions), 1):
        yield "An infusion that is longer than its interval is not tried."
