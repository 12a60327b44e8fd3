"""A project's data set: every regimen, and perhaps every draw, in one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from etascope.dosing.events import Events
from etascope.dosing.nonmem import nonmem_items
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who
from etascope.simulation.batches import part_of
from etascope.simulation.dataset import Dataset, frames, row_count
from etascope.simulation.run import Run


@dataclass
class StudyDataset(Dataset):
    """With several regimens or draws, each copy of a subject has its own ID, and SUBJECT says who it is."""

    study: Study = field(kw_only=True)
    who: Who = field(kw_only=True)
    events: Events | None = field(default=None, kw_only=True)  # In place of the regimens.
    with_draws: bool = field(default=False, kw_only=True)

    @property
    def _arms(self) -> Sequence[Arm]:
        return [self.study.reference] if self.events else self.study.arms

    @property
    def _draws(self) -> Sequence[int | None]:
        return range(len(self.study.draws)) if self.with_draws and self.study.draws else [None]

    def _run(self, arm: Arm, who: Who) -> Run:
        return self.study.simulate(self.events, arm, who) if self.events else self.study.sampled(arm, who)

    def row_count(self) -> int:
        if self.events:
            return row_count(self.run) * len(self._draws)
        return (
            sum(len(self._run(arm, replace(self.who, count=1)).events) for arm in self._arms)
            * len(self.run)
            * len(self._draws)
        )

    def frames(self, *, subjects: int | None = None, in_time_order: bool = False) -> Iterator[pd.DataFrame]:
        arms, draws, count = self._arms, self._draws, len(self.run)
        single = [self.run if self.events else self._run(arm, replace(self.who, count=1)) for arm in arms]
        has_duration = any("DUR" in nonmem_items(each.model, each.problem.records) for each in single)
        strata = (
            self.study.strata(max(self.study.project.subjects, self.who.first + count - 1))
            if self.study.split and not self.events
            else None
        )
        for number, (draw, arm) in enumerate((draw, arm) for draw in draws for arm in arms):
            who = replace(
                self.who, draw=draw, progress=part_of(self.who.progress, number, len(draws) * len(arms))
            )
            run = self._run(arm, who)
            own = strata and self.study.regrouped(strata, replace(who, count=count))
            for frame in frames(
                run, self.keep, subjects=subjects, in_time_order=in_time_order, decompose=self.decompose
            ):
                if has_duration and "DUR" not in frame:
                    frame.insert(list(frame.columns).index("II"), "DUR", 0.0)
                if own:
                    frame["STRATUM"] = pd.Categorical.from_codes(
                        own.index[frame["ID"] - who.first], pd.Index(own.names)
                    )
                if len(draws) * len(arms) > 1:
                    frame["SUBJECT"] = frame["ID"]
                    frame["ID"] = number * count + pd.Index(run.ids).get_indexer(pd.Index(frame["ID"])) + 1
                if len(arms) > 1:
                    frame["REGIMEN"] = arm.name
                if draw is not None:
                    frame["DRAW"] = draw + 1
                yield frame
            self.finish(run)


def study_dataset(
    study: Study, who: Who, events: Events | None = None, keep: Sequence[str] = ()
) -> StudyDataset:
    export, arm = study.project.export, study.reference
    kept = [*(name for name in export.keep if name in study.model.variables), *keep]
    plain = replace(arm, regimen=replace(arm.regimen, rules=()))  # This run only describes the subjects.
    run = study.simulate(events, arm, who) if events else study.sampled(plain, who)
    return StudyDataset(
        run, kept, export.decompose, study=study, who=who, events=events, with_draws=export.draws
    )
