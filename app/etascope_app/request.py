"""What a command line asks for: its file, its table and its settings, read and checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from etascope import EtascopeError, LimitError, Population, Run, exposure, read_events, read_model, simulate
from etascope.dosing.events import ITEMS, Events
from etascope.dosing.rows import extended_to
from etascope.formats.library import locate
from etascope.formats.nonmem.run import NonmemRun, is_nonmem, read_nonmem
from etascope.formats.project_file import is_project, read_project
from etascope.language.expressions import Expressions
from etascope.language.model import Model
from etascope.language.parser import parse
from etascope.numbers import parse_number
from etascope.population.effects import Reading
from etascope.project.datasets import study_dataset
from etascope.project.metrics import exposure_frame, in_parts, starting_values
from etascope.project.problems import choose
from etascope.project.study import Study, Who, study_of
from etascope.simulation.batches import Progress
from etascope.simulation.dataset import Dataset
from etascope.simulation.simulate import MAX_SUBJECTS, Carry


def _pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)}
    if not all(pairs) or not all(pairs.values()):
        raise EtascopeError(f"Write {option} NAME=VALUE.")
    return pairs


def _value(text: str) -> float | str:
    try:
        return Expressions().read(parse(text)).value
    except EtascopeError:
        return text.strip("\"'")  # A category, such as SEX=male.


@dataclass
class Request:
    file: Path
    table: Path | None
    subjects: int | None
    seed: int | None
    assignments: tuple[str, ...]
    typical: bool
    carry: Carry | None
    levels: tuple[str, ...]
    keep: tuple[str, ...]
    out: Path
    progress: Progress

    def __post_init__(self) -> None:
        for source in (self.file, self.table):
            if source and self.out.exists() and source.exists() and self.out.samefile(source):
                raise EtascopeError(f"{self.out} is an input. Choose another name for the result.")
        if self.subjects is not None and self.subjects < 1:
            raise EtascopeError("At least one subject is needed.")
        self.kept = [name.strip() for listed in self.keep for name in listed.split(",") if name.strip()]
        values = {name: _value(text) for name, text in _pairs("--set", self.assignments).items()}
        self.who = Who(self.subjects, typical=self.typical, values=values, progress=self.progress)

    @cached_property
    def nonmem(self) -> NonmemRun | None:
        if is_project(self.file) or not self.file.exists() or not is_nonmem(self.file):
            return None
        run = read_nonmem(self.file)
        if run.data and self.out.exists() and self.out.samefile(run.data.file):
            raise EtascopeError(f"{self.out} is an input. Choose another name for the result.")
        return run

    @cached_property
    def events(self) -> Events | None:
        if self.nonmem:
            return self.nonmem.adapt(read_events(self.table)) if self.table else self.nonmem.events
        return read_events(self.table) if self.table else None

    @cached_property
    def study(self) -> Study | None:
        """A project's own. A library model without a table brings its usual regimen."""
        path = locate(self.file)
        if not is_project(path) and (path == self.file or self.table):
            return None
        project = read_project(path)
        changes = {"seed": self.seed, "carry": self.carry, "subjects": None if is_project(path) else 1}
        study = study_of(
            project.model_copy(update={name: value for name, value in changes.items() if value is not None})
        )
        return replace(
            study,
            population=replace(
                study.population, levels={**study.population.levels, **self._readings(study.model)}
            ),
        )

    @cached_property
    def model(self) -> Model:
        if self.nonmem:
            return self.nonmem.model
        return self.study.model if self.study else read_model(locate(self.file))

    def _readings(self, model: Model) -> dict[str, Reading]:
        known = [block.level for block in model.blocks]
        return {
            choose(name, known): choose(text, Reading)
            for name, text in _pairs("--level", self.levels).items()
        }

    def _run(self, events: Events | None, who: Who, limits: dict[str, float] | None = None) -> Run:
        """A run of a bare model."""
        model = self.model
        if events is None:
            cause = f"{self.nonmem.notes[-1]} " if self.nonmem else ""
            raise EtascopeError(f"{cause}A model needs doses and sampling times: give --events TABLE.")
        return simulate(
            model,
            events,
            who.count,
            1 if self.seed is None else self.seed,
            values=who.values,
            typical=who.typical,
            carry=self.carry,
            population=Population(levels=self._readings(model)),
            lloq=limits,
            first=who.first,
            progress=who.progress,
        )

    def _noted(self, dataset: Dataset) -> Dataset:
        """With which estimates a NONMEM run is simulated, and how well it is reproduced."""
        if self.nonmem:
            dataset.notes.update(dict.fromkeys([*self.nonmem.notes, self.nonmem.compare().sentence]))
        return dataset

    def dataset(self, lloq: tuple[str, ...], *, draws: bool, decompose: bool) -> Dataset:
        named = tuple(text if "=" in text else f"{self.model.outputs[0].name}={text}" for text in lloq)
        limits = {name: parse_number(text) for name, text in _pairs("--lloq", named).items()}
        if draws and not (self.study and self.study.draws):
            raise EtascopeError("--draws needs a project in which uncertainty is set.")
        if self.study is None:
            return self._noted(Dataset(self._run(self.events, self.who, limits), self.kept, decompose))
        dataset = study_dataset(
            replace(self.study, limits={**self.study.limits, **limits}), self.who, self.events, self.kept
        )
        dataset.decompose |= decompose
        dataset.with_draws |= draws
        if dataset.with_draws and self.study.draws:
            dataset.notes[self.study.draws.method] = None
        return dataset

    def unused_columns(self, run: Run) -> list[str]:
        used = {name.casefold() for name in (*ITEMS, *run.cohort.covariates, *self.kept)}
        exact = {*run.model.parameters, *run.model.effects}
        unused = [
            name
            for name in (self.events.columns if self.events else ())
            if name.casefold() not in used and name not in exact
        ]
        return [f"These columns of the table are not used: {', '.join(unused[:12])}."] * bool(unused)

    def metrics(
        self, start: float, end: float, above: float | None
    ) -> tuple[Iterator[pd.DataFrame], Dataset]:
        """The table in parts, and what is found out while they are made."""
        if not all(map(math.isfinite, (start, end, above or 0))):
            raise EtascopeError("--from, --to and --above must be finite.")
        study, events = self.study, self.events and extended_to(self.events, end)
        arms = [] if study is None else [study.reference] if events else list(study.arms)

        def run_of(index: int, who: Who) -> Run:
            if study is None:
                return self._run(events, who)
            return (
                study.simulate(events, arms[index], who)
                if events
                else study.run(arms[index], np.array([end]), who)
            )

        def frame_of(index: int, who: Who) -> pd.DataFrame:
            run = run_of(index, who)
            output = run.model.outputs[study.output if study else 0].name
            frame = exposure_frame(
                run.ids,
                exposure(run, start, end, above=[] if above is None else [above], output=output),
                above,
            )
            if len(arms) > 1:
                frame.insert(1, "REGIMEN", arms[index].name)
            findings.finish(run)
            return frame.assign(**starting_values(run, self.kept))

        if events and not events.is_design:
            findings = self._noted(Dataset(run_of(0, self.who)))
            return (frame_of(0, self.who) for _ in range(1)), findings
        count = self.subjects or (study.project.subjects if study else 1)
        if count > MAX_SUBJECTS:
            raise LimitError(f"The limit is {MAX_SUBJECTS:,} subjects. Ask for fewer.")
        findings = self._noted(Dataset(run_of(0, replace(self.who, count=1)), subjects=count))
        return in_parts(self.who, count, len(arms) or 1, frame_of), findings
