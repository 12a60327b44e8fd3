"""Answers to questions about exposure, for each subject of an arm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from etascope.analysis.exposure import Exposure, measure, traces
from etascope.analysis.kinetics import terminal_half_life, time_to_steady_state, with_area
from etascope.analysis.statistics import combined, verdicts
from etascope.arrays import Array
from etascope.dosing.regimen import Regimen, Start
from etascope.errors import EtascopeError
from etascope.project.cache import Cache
from etascope.project.questions import (
    AREAS,
    BY_LEVEL,
    BY_RANGE,
    FIRST,
    LEVELS,
    PERCENTS,
    STEADY,
    Measure,
    Question,
    Target,
    Window,
)
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who
from etascope.simulation.run import Failure, Run
from etascope.simulation.steady_state import NO_STEADY_STATE
from etascope.simulation.trace import Trace

_SIDES = (Measure.TIME_BELOW, Measure.TIME_ABOVE)
_RISING = (*LEVELS, *AREAS, Measure.ACCUMULATION, Measure.TIME_ABOVE, Measure.PERCENT_ABOVE)
_KEPT_PANELS = 1_000_000  # Subjects times legs, up to which a trace is kept rather than solved again.


@dataclass
class Measurer:
    study: Study
    who: Who
    cache: Cache = field(default_factory=Cache)
    scale: float = 1.0  # Multiplies the output, where doses do no more than that.
    failures: dict[tuple[str, str], Failure] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return self.who.count or self.study.project.subjects

    def exposure(self, arm: Arm, window: Window, output: int, levels: Sequence[float] = ()) -> Exposure:
        regimen, start, end = window.place(arm, (self.study.start, self.study.end))

        def solve() -> tuple[Run, Iterable[Trace]]:
            run = self.study.run(arm, np.array([end]), self.who, output=output, regimen=regimen)
            if window.name == STEADY and len(regimen.series) > 1 and not run.problem.system.is_affine:
                raise EtascopeError(
                    f"{arm.name} repeats several doses in a nonlinear model. Choose Last interval."
                )
            parts = traces(run, output, start, end)
            return run, list(parts) if is_small else parts

        times = regimen.dose_times
        is_small = (
            self.count * (1 + 2 * np.count_nonzero((start <= times) & (times < end))) * 28 < _KEPT_PANELS
        )
        who = self.who
        is_plain = not (who.values or who.typical or who.central or who.draw is not None)
        whom = (self.count, who.first) if is_plain else who
        key = ("trace", self.study.fingerprint, regimen, arm.overrides, start, end, output, whom)
        run, parts = (
            self.cache.get(key, solve, lambda kept: sum(each.values.size for each in kept[1]))
            if is_small
            else solve()
        )
        if self.scale != 1:
            parts = (replace(part, values=part.values * self.scale) for part in parts)
        result = measure(parts, self.count, start, end, levels)
        self.failures |= {(arm.name, failure.subject): failure for failure in run.failures_so_far}
        return result

    def values(self, arm: Arm, question: Question) -> Array:
        return self.all_values(arm, [question])[0]

    def all_values(self, arm: Arm, questions: Sequence[Question]) -> list[Array]:
        """Questions about the same window and output share one solve."""
        exposures = {}
        for window, output in dict.fromkeys((each.window, each.output) for each in questions):
            same = [each for each in questions if (each.window, each.output) == (window, output)]
            levels = {
                level / each.unbound for each in same if each.measure in BY_LEVEL for level in each.levels
            }
            exposures[window, output] = self.exposure(arm, window, output, sorted(levels))
        with np.errstate(all="ignore"):
            return [self._answer(arm, each, exposures[each.window, each.output]) for each in questions]

    def judged(self, arm: Arm, targets: Sequence[Target]) -> tuple[list[Array], list[Array]]:
        """Each target's measure; and the verdicts for each target, and last for all of them together."""
        questions = [target.question for target in targets]
        questions += [
            replace(each, measure=side) for each in questions if each.measure in BY_RANGE for side in _SIDES
        ]
        answers = dict(zip(questions, self.all_values(arm, questions), strict=True))
        each = [_verdict(target, answers) for target in targets]
        return [answers[target.question] for target in targets], [*each, combined(each)]

    def beyond(self, arm: Arm, question: Question, values: Array) -> Array:
        """Who has no value because it would be above all others: they never settle, or never get there."""
        own = [each for (name, _), each in self.failures.items() if name == arm.name]
        subjects = np.arange(self.who.first, self.who.first + len(values))
        failed = np.isin(subjects, [int(each.subject) for each in own])
        unsettled = np.isin(subjects, [int(each.subject) for each in own if each.cause == NO_STEADY_STATE])
        if question.measure in (Measure.RECOVERY, Measure.TIME_TO_STEADY):
            return np.asarray(np.isnan(values) & (unsettled | ~failed))
        return np.asarray(np.isnan(values) & unsettled & (question.measure in _RISING))

    def verdicts(self, arm: Arm, targets: Sequence[Target]) -> list[Array]:
        return self.judged(arm, targets)[1]

    def _answer(self, arm: Arm, question: Question, exposure: Exposure) -> Array:
        measure, levels = question.measure, [level / question.unbound for level in question.levels]
        if measure in BY_LEVEL:
            length = exposure.end - exposure.start
            if measure is Measure.RECOVERY:
                last = np.maximum(exposure.last_below[levels[0]], exposure.last_above[levels[1]])
                return np.where(last < length * (1 - 1e-9), last, np.nan)
            if measure in BY_RANGE:
                time = exposure.time_above[levels[0]] - exposure.time_above[levels[1]]
            elif measure in (Measure.PERCENT_ABOVE, Measure.TIME_ABOVE):
                time = exposure.time_above[levels[-1]]
            else:
                time = length - exposure.time_above[levels[0]]
            # Whole shares are exact, so that a target of 100% can be met.
            share: Array = np.round(np.clip(time / length, 0, 1), 12)
            return share * (100 if measure in PERCENTS else length)
        match measure:
            case Measure.TMAX:
                return exposure.tmax
            case Measure.ACCUMULATION:
                return exposure.cavg / self.exposure(*_first_round(arm), question.output).cavg
            case Measure.HALF_LIFE:
                run = self.study.run(
                    arm, np.array([exposure.end]), self.who, regimen=Regimen(arm.planned.series)
                )
                return terminal_half_life(run, question.output, exposure.end)
            case Measure.TIME_TO_STEADY:
                return self._time_to_steady_state(arm, question.output)
        plain = {
            Measure.CMAX: exposure.cmax,
            Measure.TROUGH: exposure.trough,
            Measure.CMIN: exposure.cmin,
            Measure.AUC: exposure.auc,
        }
        value = exposure.cavg * 24 if measure is Measure.DAILY_AUC else plain.get(measure, exposure.cavg)
        return np.asarray(value / levels[0] if levels else value * question.unbound)

    def _time_to_steady_state(self, arm: Arm, output: int) -> Array:
        steady, start, end = Window(STEADY).place(arm, (0, 0))
        model, area, baseline = with_area(self.study.model, output)

        def dosed_for(intervals: int, times: Array) -> Run:
            series = (
                replace(each, time=each.time - steady.series[0].time, count=intervals, start=Start.PLAIN)
                for each in steady.series
            )
            return self.study.run(
                arm, times, replace(self.who, model=model), output=output, regimen=Regimen(tuple(series))
            )

        mean = replace(self, scale=1.0).exposure(arm, Window(STEADY), output).cavg
        return time_to_steady_state(dosed_for, area, baseline, end - start, mean)


def _verdict(target: Target, answers: dict[Question, Array]) -> Array:
    """Below and above speak of exposure: too little time within a range may mean too much drug."""
    question = target.question
    verdict = verdicts(answers[question], target.low, target.high)
    if question.measure in BY_RANGE:
        below, above = (answers[replace(question, measure=side)] for side in _SIDES)
        return np.asarray(np.abs(verdict) * np.where(above > below, 1, -1))
    return -verdict if question.measure in (Measure.TIME_BELOW, Measure.PERCENT_BELOW) else verdict


def _first_round(arm: Arm) -> tuple[Arm, Window]:
    """The first interval of the repeating doses, alone in an empty body; or else the first dose."""
    repeating = () if arm.has_cycles else arm.planned.maintenance
    series = tuple(replace(each, start=Start.PLAIN) for each in repeating or arm.planned.series)
    alone = Regimen(series)
    arm, interval = (
        replace(arm, regimen=alone, planned=alone),
        max((each.interval for each in repeating), default=0),
    )
    start = min((each.time for each in series), default=0)
    return arm, Window("First interval", start, start + interval) if interval else Window(FIRST)


def page_notice(measurer: Measurer, *more: str) -> str:
    """What stands above a page's results. Its first two lines are in view."""
    return "\n".join(filter(None, [" ".join(measurer.study.validity()), failure_notice(measurer), *more]))


def failure_notice(measurer: Measurer) -> str:
    if not measurer.failures:
        return ""
    (arm, _), first = next(iter(measurer.failures.items()))
    subjects = len({subject for _, subject in measurer.failures})
    if all(each.cause == NO_STEADY_STATE for each in measurer.failures.values()):
        return (
            f"{subjects:,} of {measurer.count:,} subjects reach no steady state under some regimen. In "
            "concentrations and areas they rank highest, so a percentile that falls among them is not shown."
        )
    return (
        f"{subjects:,} of {measurer.count:,} subjects have no value under some regimen, "
        f"and are counted apart.\n{arm}: {first}"
    )
