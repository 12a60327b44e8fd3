"""Who meets the targets: by regimen and stratum, against the MIC, and under uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.analysis.statistics import CONFIDENCE, CONFIDENCE_LIMITS, Shares, combined, shares, verdicts
from etascope.analysis.strata import Strata
from etascope.arrays import Array
from etascope.language.units import with_unit
from etascope.numbers import format_number
from etascope.progress import Progress, no_progress, part_of, unmeasured
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.exposure_view import Cells
from etascope.project.measuring import Measurer, page_notice
from etascope.project.questions import Target
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who, study_of

_Group = tuple[Arm, str, Array]  # A regimen, a stratum, and its subjects.


@dataclass(frozen=True, eq=False)
class Attainment:
    project: Project
    table: Cells
    bars: tuple[tuple[str, Shares], ...]
    mics: Array  # Empty unless a target has a level to vary.
    by_mic: tuple[tuple[int, int, str, Array], ...]  # Regimen, stratum, label, and the percentage at each.
    mic_title: str
    goal: float
    notice: str


@dataclass(frozen=True, eq=False)
class OnTarget:
    """The line under the live plot."""

    project: Project
    shares: dict[str, Shares]  # By regimen.


def on_target(cache: Cache, project: Project, progress: Progress = no_progress) -> OnTarget:
    study = study_of(project, "targets")
    measurer = Measurer(study, Who(progress=progress), cache)
    arms = study.arms if study.targets else ()
    return OnTarget(project, {arm.name: shares(measurer.verdicts(arm, study.targets)[-1]) for arm in arms})


def _swept(targets: Sequence[Target]) -> list[int]:
    """The targets whose level is the MIC; or else the first that has one level."""
    single = [index for index, each in enumerate(targets) if len(each.question.levels) == 1]
    return [index for index in single if targets[index].question.is_mic] or single[:1]


def _at_each_level(measurer: Measurer, arm: Arm, levels: Sequence[float]) -> Array:
    """Levels by subjects: whether all targets are met. The solution is only read again, not solved again."""
    targets, swept = measurer.study.targets, _swept(measurer.study.targets)
    questions = [
        replace(each.question, levels=(level,)) if index in swept else each.question
        for level in levels
        for index, each in enumerate(targets)
    ]
    values = iter(measurer.all_values(arm, questions))
    return np.array(
        [combined([verdicts(next(values), each.low, each.high) for each in targets]) == 0 for _ in levels]
    )


def _percent(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.1f}"


def attainment(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Attainment]:
    study = study_of(project, "targets")
    search, model, targets = study.search, study.model, study.targets
    if not targets:
        yield Attainment(project, Cells((), ()), (), np.empty(0), (), "", search.goal, "")
        return
    strata, measurer = (
        study.strata(project.subjects),
        Measurer(study, Who(progress=unmeasured(progress)), cache),
    )
    groups = [(arm, name, members) for name, members in strata.groups() for arm in study.arms]
    judged = {arm: measurer.verdicts(arm, targets) for arm in study.arms}
    together = [shares(judged[arm][-1][members]) for arm, _, members in groups]
    columns = {study.split: [strata.short(name) for _, name, _ in groups]} if study.split else {}
    columns |= {
        "Regimen": [arm.name for arm, _, _ in groups],
        "Below %": [_percent(each.below) for each in together],
        "Within %": [_percent(each.within) for each in together],
        "Above %": [_percent(each.above) for each in together],
    }
    if any(each.unsolved for each in together):
        unsettled = all("no steady state" in failure.cause for failure in measurer.failures.values())
        columns["No steady state %" if unsettled else "No result %"] = [
            _percent(each.unsolved) for each in together
        ]
    columns["MC error"] = [_percent(each.error) for each in together]
    for index, target in enumerate(targets if len(targets) > 1 else ()):
        columns[f"{target.title(model)}, %"] = [
            _percent(shares(judged[arm][index][members]).within) for arm, _, members in groups
        ]
    mics, curves, title = np.empty(0), [], ""
    if swept := _swept(targets):
        question = targets[swept[0]].question
        mics = (
            np.array(list(search.mics))
            if question.is_mic or project.targets.mics
            else question.levels[0] * 2.0 ** np.arange(-3, 3.1, 0.5)
        )
        met = {arm: _at_each_level(measurer, arm, mics.tolist()) for arm in study.arms}
        curves = [
            100 * met[arm][:, members].mean(axis=1) if len(members) else np.nan * mics
            for arm, _, members in groups
        ]
        unit = model.unit(model.outputs[question.output].name)
        title = with_unit("MIC" if question.is_mic else "Level", unit)
        columns["Breakpoint"] = [_breakpoint(mics, curve, search.goal) for curve in curves]
        if sum(isolates := np.array(list(search.mics.values()))):
            columns["Response %"] = [_percent(float(curve @ isolates / isolates.sum())) for curve in curves]
    columns["Subjects"] = [f"{len(members):,}" for _, _, members in groups]
    labels = [
        ", ".join(filter(None, [name, arm.name if len(study.arms) > 1 or not name else ""]))
        for arm, name, _ in groups
    ]
    lines = tuple(
        (arm.index, strata.names.index(name), label, curve)
        for (arm, name, _), label, curve in zip(groups, labels, curves, strict=False)
    )
    view = Attainment(
        project,
        _cells(columns),
        tuple(zip(labels, together, strict=True)),
        mics,
        lines,
        title,
        search.goal,
        page_notice(measurer, study.why_certain),
    )
    yield view
    if study.draws:
        yield replace(view, table=_cells(columns | _under_uncertainty(study, strata, groups, progress)))


def _cells(columns: dict[str, list[str]]) -> Cells:
    return Cells(tuple(columns), tuple(zip(*columns.values(), strict=True)))


def _breakpoint(mics: Array, percent: Array, goal: float) -> str:
    """The highest level at which the goal is reached."""
    reached = mics[percent >= goal]
    return (
        "none"
        if not len(reached)
        else "≥" * bool(reached[-1] == mics[-1]) + format_number(float(reached[-1]), 4)
    )


def _under_uncertainty(
    study: Study, strata: Strata, groups: list[_Group], progress: Progress
) -> dict[str, list[str]]:
    assert study.draws
    within = np.empty((len(study.draws), len(groups)))
    for draw in range(len(within)):
        measurer = Measurer(study, Who(draw=draw, progress=part_of(progress, draw, len(within))))
        judged = {arm: measurer.verdicts(arm, study.targets)[-1] for arm in study.arms}
        members = dict(study.regrouped(strata, measurer.who).groups())
        within[draw] = [shares(judged[arm][members[name]]).within for arm, name, _ in groups]
    low, high = np.percentile(within, CONFIDENCE_LIMITS, axis=0)
    columns = {
        f"{CONFIDENCE}% CI": [f"{_percent(a)} to {_percent(b)}" for a, b in zip(low, high, strict=True)]
    }
    if len(study.arms) > 1:
        places = {(arm, name): index for index, (arm, name, _) in enumerate(groups)}
        gains = [
            within[:, index] - within[:, places[study.reference, name]]
            for index, (_, name, _) in enumerate(groups)
        ]
        columns[f"P(beats {study.reference.name})"] = [
            "" if arm is study.reference else f"{np.mean(gain > 0):.2f}"
            for (arm, _, _), gain in zip(groups, gains, strict=True)
        ]
    return columns
