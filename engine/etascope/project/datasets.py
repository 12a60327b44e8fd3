"""A project's data set: its regimens, replicates and perhaps every draw, in one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import pandas as pd

from etascope.dosing.events import Events
from etascope.dosing.nonmem import nonmem_items
from etascope.errors import EtascopeError
from etascope.progress import part_of
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who
from etascope.simulation.dataset import Dataset, frames, row_count
from etascope.simulation.run import Run


@dataclass
class StudyDataset(Dataset):
    """Each copy of a subject, by regimen, replicate or draw, has its own ID. SUBJECT says who it is."""

    study: Study = field(kw_only=True)
    who: Who = field(kw_only=True)
    events: Events | None = field(default=None, kw_only=True)  # In place of the regimens.
    with_draws: bool = field(default=False, kw_only=True)

    @property
    def arms(self) -> Sequence[Arm]:
        if self.events:
            return [self.study.reference]
        if arms := [arm for arm in self.study.arms if arm.name not in self.study.project.export.skip]:
            return arms
        raise EtascopeError("Every regimen is left out of the data set.")

    @property
    def _draws(self) -> Sequence[int | None]:
        return range(len(self.study.draws)) if self.with_draws and self.study.draws else [None]

    def _replicate(self, index: int) -> Study:
        """New subjects and residuals. The seed is one that no project and no draw can have."""
        project = self.study.project
        return replace(self.study, project=project.having(("seed",), project.seed + (index << 64)))

    def _run(self, arm: Arm, who: Who, study: Study | None = None) -> Run:
        study = study or self.study
        return study.simulate(self.events, arm, who) if self.events else study.sampled(arm, who)

    def row_count(self) -> int:
        copies = len(self._draws) * self.study.project.export.replicates
        if self.events:
            return row_count(self.run) * copies
        each = sum(len(self._run(arm, replace(self.who, count=1)).events) for arm in self.arms)
        return each * len(self.run) * copies

    def frames(self, *, subjects: int | None = None, in_time_order: bool = False) -> Iterator[pd.DataFrame]:
        arms, draws, count = self.arms, self._draws, len(self.run)
        replicates = self.study.project.export.replicates
        copies = replicates * len(draws) * len(arms)
        single = [self.run if self.events else self._run(arm, replace(self.who, count=1)) for arm in arms]
        has_duration = any("DUR" in nonmem_items(each.model, each.problem.records) for each in single)
        strata = (
            self.study.strata(max(self.study.project.subjects, self.who.first + count - 1))
            if self.study.split and not self.events
            else None
        )
        for number, (replicate, draw, arm) in enumerate(product(range(replicates), draws, arms)):
            who = replace(self.who, draw=draw, progress=part_of(self.who.progress, number, copies))
            study = self._replicate(replicate)
            run = self._run(arm, who, study)
            own = strata and study.regrouped(strata, replace(who, count=count))
            for frame in frames(
                run, self.keep, subjects=subjects, in_time_order=in_time_order, decompose=self.decompose
            ):
                if has_duration and "DUR" not in frame:
                    frame.insert(list(frame.columns).index("II"), "DUR", 0.0)
                labels: dict[str, Any] = {}
                if own:
                    labels["STRATUM"] = pd.Categorical.from_codes(
                        own.index[frame["ID"] - who.first], pd.Index(own.names)
                    )
                if copies > 1:
                    labels["SUBJECT"] = frame["ID"].copy()
                    frame["ID"] = number * count + pd.Index(run.ids).get_indexer(pd.Index(frame["ID"])) + 1
                if len(self.study.arms) > 1 and not self.events:
                    labels["REGIMEN"] = arm.name
                if draw is not None:
                    labels["DRAW"] = draw + 1
                if replicates > 1:
                    labels["REP"] = replicate + 1
                for name in labels.keys() & set(frame.columns):
                    raise EtascopeError(
                        f"The data set needs the name {name} for its own column. Rename yours."
                    )
                yield frame.assign(**labels)
            self.finish(run)


def study_dataset(
    study: Study, who: Who, events: Events | None = None, keep: Sequence[str] = ()
) -> StudyDataset:
    export, arm = study.project.export, study.reference
    kept = [*(name for name in export.keep if name in study.model.variables), *keep]
    plain = replace(arm, regimen=replace(arm.regimen, rules=()))  # This run only describes the subjects.
    run = study.simulate(events, arm, who) if events else study.sampled(plain, who)
    return StudyDataset(
        run,
        kept,
        export.decompose,
        omit=export.omit,
        study=study,
        who=who,
        events=events,
        with_draws=export.draws,
    )
