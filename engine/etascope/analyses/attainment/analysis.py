"""Who meets the targets: by regimen and stratum, against the MIC, and under uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from etascope.analyses.exposure.analysis import TextTable, steady_state_notes
from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.questions import swept_targets
from etascope.core.arrays import Array
from etascope.core.cache import Cache
from etascope.core.numbers import format_number
from etascope.core.progress import Progress, no_progress, part_of, unmeasured
from etascope.language.unit_labels import with_unit
from etascope.metrics.statistics import CONFIDENCE, CONFIDENCE_LIMITS, Shares, combined, shares, verdicts
from etascope.metrics.strata import Strata
from etascope.project.document import Project
from etascope.project.reading.regimen_rows import Arm
from etascope.project.study import Study, SubjectSample, study_of
from etascope.simulation.steady_state import NO_STEADY_STATE

ALL_TARGETS = "All targets"
INTERVAL = f"{CONFIDENCE}% MC interval"


@dataclass(frozen=True, eq=False)
class _Group:
    """A row of the table: some subjects on a regimen, against one target or all of them."""

    arm: Arm
    stratum: int
    stratum_name: str
    members: Array
    target: int  # Past the last: all of them together.


@dataclass(frozen=True, eq=False)
class LevelCurve:
    """The percentage on target at each level."""

    regimen: int
    stratum: int
    label: str
    percent: Array


@dataclass(frozen=True, eq=False)
class TargetPlot:
    """One target's attainment: against the level if it has one to vary, and otherwise as bars."""

    name: str
    bars: tuple[tuple[str, Shares], ...]
    goal: float
    levels: Array = field(default_factory=lambda: np.empty(0))
    curves: tuple[LevelCurve, ...] = ()
    level_title: str = ""


@dataclass(frozen=True, eq=False)
class Attainment:
    project: Project
    sentence: str = ""
    table: TextTable = field(default_factory=lambda: TextTable((), ()))
    plots: tuple[TargetPlot, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class OnTarget:
    """The line under the live plot."""

    project: Project
    sentence: str
    shares: dict[str, Shares]  # By regimen.


def targets_phrase(study: Study, arms: Sequence[Arm]) -> str:
    return "; and ".join(target.phrase(study.model, arms) for target in study.targets)


def _sentence(study: Study) -> str:
    return f"{targets_phrase(study, study.arms)}; {study.whom}."


def on_target(cache: Cache, project: Project, progress: Progress = no_progress) -> OnTarget:
    study = study_of(project, "targets")
    if not study.targets:
        return OnTarget(project, "", {})
    measurer = Measurer(study, SubjectSample(progress=progress), cache)
    found = {arm.name: shares(measurer.verdicts(arm, study.targets)[-1]) for arm in study.arms}
    pooled = replace(study, split="").whom
    return OnTarget(project, f"{targets_phrase(study, study.arms)}; all {pooled}.", found)


def percent_text(value: float) -> str:
    """Only none and all are written as 0.0 and 100.0."""
    if np.isnan(value):
        return ""
    return "<0.1" if 0 < value < 0.05 else ">99.9" if 99.95 <= value < 100 else f"{value:.1f}"


def interval_text(low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{low:.1f} to {high:.1f}"


def share_cells(found: Shares, *, has_sides: bool, unsolved_heading: str) -> dict[str, str]:
    """With several targets together, below and above mean nothing. Without a heading, nobody is unsolved."""
    cells = {
        "Below %": percent_text(found.below) if has_sides else "",
        "Within %": percent_text(found.within),
        "Above %": percent_text(found.above) if has_sides else "",
    }
    if unsolved_heading:
        cells[unsolved_heading] = percent_text(found.unsolved)
    return cells | {INTERVAL: interval_text(*found.interval)}


def unsolved_heading(measurer: Measurer, found: Sequence[Shares]) -> str:
    causes = {each.cause for own in measurer.failures.values() for each in own.values()}
    if not any(each.unsolved > 0 for each in found):
        return ""
    return "No steady state %" if causes == {NO_STEADY_STATE} else "No result %"


def _at_each_level(measurer: Measurer, arm: Arm, levels: Array) -> list[Array]:
    """For each target, and last for all: levels by subjects, whether it is met. Nothing is solved again."""
    targets = measurer.study.targets
    swept = swept_targets(targets)
    questions = [
        replace(each.question, levels=(level,)) if index in swept else each.question
        for index, each in enumerate(targets)
        for level in levels.tolist()
    ]
    # A time beyond a level is not measurable only where it never ends.
    values = np.array(
        [
            answer if isinstance(answer, np.ndarray) else np.full(measurer.count, np.inf)
            for answer in measurer.answers(arm, questions)
        ]
    ).reshape(len(targets), len(levels), -1)
    each = [verdicts(own, target.low, target.high) for own, target in zip(values, targets, strict=True)]
    return [verdict == 0 for verdict in (*each, combined(each))]


def _label(study: Study, group: _Group) -> str:
    regimen = group.arm.name if len(study.arms) > 1 or not group.stratum_name else ""
    return ", ".join(filter(None, [group.stratum_name, regimen]))


def _target_name(study: Study, index: int) -> str:
    if index == len(study.targets):
        return ALL_TARGETS
    titles = [each.title(study.model) for each in study.targets]
    is_unique = titles.count(titles[index]) == 1
    return titles[index] if is_unique else f"{titles[index]}, {study.targets[index].question.window.name}"


def attainment(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Attainment]:
    study = study_of(project, "targets")
    targets = study.targets
    if not targets:
        yield Attainment(project)
        return
    strata = study.strata(project.subjects)
    measurer = Measurer(study, SubjectSample(progress=unmeasured(progress)), cache)
    groups = [
        _Group(arm, stratum, name, members, target)
        for target in range(len(targets) + (len(targets) > 1))
        for stratum, (name, members) in enumerate(strata.groups())
        for arm in study.arms
    ]
    judged = {arm: measurer.verdicts(arm, targets) for arm in study.arms}
    found = [shares(judged[each.arm][each.target][each.members]) for each in groups]
    rows, unsolved = [], unsolved_heading(measurer, found)
    for group, own in zip(groups, found, strict=True):
        row = {"Target": _target_name(study, group.target)} if len(targets) > 1 else {}
        if study.split:
            row[study.split] = strata.short(group.stratum_name)
        row["Regimen"] = group.arm.name
        rows.append(row | share_cells(own, has_sides=group.target < len(targets), unsolved_heading=unsolved))
    plots = [
        TargetPlot(
            _target_name(study, target),
            tuple(
                (_label(study, each), own)
                for each, own in zip(groups, found, strict=True)
                if each.target == target
            ),
            study.search.goal,
        )
        for target in range(groups[-1].target + 1)
    ]
    if swept_targets(targets):
        plots = _with_levels(plots, measurer, groups, rows)
    for group, row in zip(groups, rows, strict=True):
        row["Subjects"] = f"{len(group.members):,}"
    notes = [*measurer.notes(), *steady_state_notes(study, [each.question for each in targets])]
    notes += filter(None, [study.why_certain])
    view = Attainment(project, _sentence(study), TextTable.of(rows), tuple(plots), tuple(notes))
    yield view
    if study.draws:
        more, notes = _under_uncertainty(study, strata, groups, progress)
        table = TextTable.of([row | cells for row, cells in zip(rows, more, strict=True)])
        yield replace(view, table=table, notes=(*view.notes, *notes))


def _with_levels(
    plots: list[TargetPlot], measurer: Measurer, groups: list[_Group], rows: list[dict[str, str]]
) -> list[TargetPlot]:
    """Adds a curve for each target whose level varies, and to the rows its breakpoint and response."""
    study = measurer.study
    swept, search = swept_targets(study.targets), study.search
    question = study.targets[swept[0]].question
    is_listed = question.is_mic or any(not row.is_blank for row in study.project.targets.mics)
    levels = np.array(list(search.mics)) if is_listed else question.levels[0] * 2.0 ** np.arange(-3, 3.1, 0.5)
    isolates = np.array(list(search.mics.values()))
    met = {arm: _at_each_level(measurer, arm, levels) for arm in study.arms}
    curves: dict[int, list[LevelCurve]] = {}
    for group, row in zip(groups, rows, strict=True):
        is_all = group.target == len(study.targets)
        if not len(group.members) or not (is_all or group.target in swept):
            continue
        percent = 100 * met[group.arm][group.target][:, group.members].mean(axis=1)
        row["Breakpoint"] = _breakpoint(levels, percent, search.goal)
        if isolates.sum():
            row["Response %"] = percent_text(float(percent @ isolates / isolates.sum()))
        curve = LevelCurve(group.arm.index, group.stratum, _label(study, group), percent)
        curves.setdefault(group.target, []).append(curve)
    unit = study.model.unit(study.model.outputs[question.output].name)
    title = with_unit("MIC" if question.is_mic else "Level", unit)
    return [
        replace(plot, levels=levels, curves=tuple(curves.get(target, ())), level_title=title)
        for target, plot in enumerate(plots)
    ]


def _breakpoint(levels: Array, percent: Array, goal: float) -> str:
    """The highest level at which the goal is reached."""
    reached = levels[percent >= goal]
    if not len(reached):
        return "none"
    return ("≥" if reached[-1] == levels[-1] else "") + format_number(float(reached[-1]), 4)


def _under_uncertainty(
    study: Study, strata: Strata, groups: list[_Group], progress: Progress
) -> tuple[list[dict[str, str]], list[str]]:
    """Further cells for each row, and notes."""
    assert study.draws
    within, with_failures = np.empty((len(study.draws), len(groups))), 0
    for draw in range(len(within)):
        measurer = Measurer(study, SubjectSample(draw=draw, progress=part_of(progress, draw, len(within))))
        judged = {arm: measurer.verdicts(arm, study.targets) for arm in study.arms}
        members = dict(study.regrouped(strata, measurer.who).groups())
        within[draw] = [
            shares(judged[each.arm][each.target][members[each.stratum_name]]).within for each in groups
        ]
        with_failures += bool(measurer.failures)
    places = {(each.arm, each.stratum, each.target): index for index, each in enumerate(groups)}
    rows = []
    for group, own in zip(groups, within.T, strict=True):
        # Where each draw has new subjects, a stratum may have nobody in some.
        known = np.isfinite(own)
        limits = np.percentile(own[known], CONFIDENCE_LIMITS) if known.any() else (np.nan, np.nan)
        row = {f"{CONFIDENCE}% CI": interval_text(*limits)}
        if group.arm is not study.reference and known.any():
            reference = within[:, places[study.reference, group.stratum, group.target]]
            row[f"P(beats {study.reference.name})"] = f"{np.mean((own > reference)[known]):.2f}"
        rows.append(row)
    note = f"In {with_failures:,} of {len(within):,} draws some subjects have no result, and are off target."
    return rows, [note] if with_failures else []
