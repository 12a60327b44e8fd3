"""What a command line asks for: its file, its table and its settings, read and checked."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from etascope import EtascopeError, LimitError, Run, read_events, read_model
from etascope.dosing.events import ITEMS, Events
from etascope.dosing.rows import extended_to
from etascope.formats.library import locate
from etascope.formats.model_file import nonmem_run
from etascope.formats.project_file import is_project, read_project
from etascope.formats.table_units import in_model_units
from etascope.language.expressions import Expressions
from etascope.language.model import Model
from etascope.language.parser import parse
from etascope.numbers import parse_number
from etascope.population.effects import Reading
from etascope.progress import Progress
from etascope.project.problems import choose
from etascope.project.study import Study, Who, study_of
from etascope.simulation.simulate import MAX_SUBJECTS, Carry

if TYPE_CHECKING:  # The window starts through this module, and must not wait for pandas.
    from etascope.formats.nonmem.run import NonmemRun
    from etascope.project.recipes import ModelRecipe
    from etascope.simulation.dataset import Dataset


def pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    found = {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)}
    if not all(found) or not all(found.values()):
        raise EtascopeError(f"Write {option} NAME=VALUE.")
    return found


def limits_of(model: Model, lloq: tuple[str, ...]) -> dict[str, float]:
    named = tuple(text if "=" in text else f"{model.outputs[0].name}={text}" for text in lloq)
    return {name: parse_number(text) for name, text in pairs("--lloq", named).items()}


def readings_of(model: Model, levels: tuple[str, ...]) -> dict[str, Reading]:
    known = [block.level for block in model.blocks]
    return {choose(name, known): choose(text, Reading) for name, text in pairs("--level", levels).items()}


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the arguments `sheet` and `columns`, for `read_table`."""
    sheet = click.option("--sheet", metavar="NAME", help="The workbook's sheet to read.")
    columns = click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FROM=TO",
        help="Read a column under another name, such as Hours=TIME. FROM= leaves it out.",
    )
    return sheet(columns(command))


def read_table(
    path: Path, model: Model, sheet: str | None, columns: tuple[str, ...], *, with_dv: bool = True
) -> tuple[Events, list[str]]:
    """The table in the model's units, and notes on what was converted."""
    renamed: dict[str, str] = {}
    for text in columns:
        old, _, new = (part.strip() for part in text.rpartition("="))
        if not old:
            raise EtascopeError("Write --column FROM=TO.")
        if renamed.setdefault(old, new) != new:
            raise EtascopeError(f"--column names {old} twice.")
    return in_model_units(read_events(path, columns=renamed, sheet=sheet), model, with_dv=with_dv)


def refuse_overwriting(out: Path, *inputs: Path | None) -> None:
    if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
        raise EtascopeError(f"{out} is an input. Choose another name for the result.")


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
    sheet: str | None = None
    columns: tuple[str, ...] = ()
    scheduler: str | None = None
    cores: int | None = None

    def __post_init__(self) -> None:
        refuse_overwriting(self.out, self.file, self.table)
        if (self.sheet or self.columns) and not self.table:
            raise EtascopeError("--sheet and --column are for the table of --events.")
        if self.subjects is not None and self.subjects < 1:
            raise EtascopeError("At least one subject is needed.")
        if self.subjects is not None and self.subjects > MAX_SUBJECTS:
            raise LimitError(f"The limit is {MAX_SUBJECTS:,} subjects. Ask for fewer.")
        if self.scheduler and self.cores:
            raise EtascopeError("Choose one of --cores and --scheduler.")
        self.kept = [name.strip() for listed in self.keep for name in listed.split(",") if name.strip()]
        values = {name: _value(text) for name, text in pairs("--set", self.assignments).items()}
        self.who = Who(self.subjects, typical=self.typical, values=values, progress=self.progress)

    @cached_property
    def nonmem(self) -> "NonmemRun | None":
        run = None if is_project(self.file) else nonmem_run(self.file)
        refuse_overwriting(self.out, run.data.file if run and run.data else None)
        return run

    @cached_property
    def _table(self) -> tuple[Events | None, list[str]]:
        if self.table is None:
            return self.nonmem.events if self.nonmem else None, []
        events, notes = read_table(self.table, self.model, self.sheet, self.columns, with_dv=False)
        return self.nonmem.adapt(events) if self.nonmem else events, notes

    @property
    def events(self) -> Events | None:
        return self._table[0]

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
                study.population, levels={**study.population.levels, **readings_of(study.model, self.levels)}
            ),
        )

    @cached_property
    def model(self) -> Model:
        if self.nonmem:
            return self.nonmem.model
        return self.study.model if self.study else read_model(locate(self.file))

    def _recipe(self, limits: dict[str, float]) -> "ModelRecipe":
        """Of a model without a project."""
        from etascope.project.recipes import ModelRecipe

        if self.events is None:
            cause = f"{self.nonmem.notes[-1]} " if self.nonmem else ""
            raise EtascopeError(f"{cause}A model needs doses and sampling times: give --events TABLE.")
        seed = 1 if self.seed is None else self.seed
        return ModelRecipe(self.model.text, seed, self.carry, readings_of(self.model, self.levels), limits)

    def _noted(self, dataset: "Dataset") -> "Dataset":
        """What was converted; a NONMEM run's estimates, and how well it is reproduced."""
        dataset.notes.update(dict.fromkeys(self._table[1]))
        if self.nonmem:
            dataset.notes.update(dict.fromkeys([*self.nonmem.notes, self.nonmem.compare().sentence]))
        return dataset

    def dataset(self, lloq: tuple[str, ...], *, draws: bool, decompose: bool) -> "Dataset":
        from etascope.formats.table_writers import check_limits

        limits = limits_of(self.model, lloq)
        if draws and not (self.study and self.study.draws):
            raise EtascopeError("--draws needs a project in which uncertainty is set.")
        if self.subjects and (self.events is None or self.events.is_design):
            # Before millions of subjects are drawn.
            one = self._dataset(replace(self.who, count=1), limits, draws, decompose)
            check_limits(self.out, one.row_count() * self.subjects)
        return self._noted(self._dataset(self.who, limits, draws, decompose))

    def _dataset(self, who: Who, limits: dict[str, float], draws: bool, decompose: bool) -> "Dataset":
        from etascope.project.datasets import ModelDataset, study_dataset
        from etascope.project.parts import Share, Where

        events, where = self.events, Where(self.scheduler, self.cores)
        if self.study is None:
            recipe = self._recipe(limits)
            run = recipe.run(Share(who, events=events))
            return ModelDataset(run, self.kept, decompose, who=who, events=events, where=where, recipe=recipe)
        dataset = study_dataset(
            replace(self.study, limits={**self.study.limits, **limits}), who, events, self.kept
        )
        dataset.where = where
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

    def metrics(self, start: float, end: float, above: float | None) -> "tuple[Generator[Any], int, Dataset]":
        """The table in parts, its number of rows, and what is found out while they are made."""
        from etascope.formats.table_writers import prepared
        from etascope.project.metrics import WindowMetrics, in_parts
        from etascope.project.parts import Share, Where
        from etascope.project.recipes import StudyRecipe
        from etascope.simulation.dataset import Dataset

        if not all(map(math.isfinite, (start, end, above or 0))):
            raise EtascopeError("--from, --to and --above must be finite.")
        study, events = self.study, self.events and extended_to(self.events, end)
        make = WindowMetrics(
            StudyRecipe.of(study) if study else self._recipe({}), start, end, above, self.kept
        )
        if events and not events.is_design:
            run = make.run(0, Share(self.who, events=events))
            count = len(run)
        else:
            run = make.run(0, Share(replace(self.who, count=1), events=events))
            count = self.subjects or (study.project.subjects if study else 1)
        copies = len(study.arms) if study and not events else 1
        where, finish = (
            Where(self.scheduler, self.cores),
            partial(prepared, suffix=self.out.suffix, missing="."),
        )
        parts = in_parts(make, Share(self.who, 0, events, run.ids), count, copies, where, finish)
        findings = self._noted(Dataset(run, subjects=count))
        return findings.gathered(parts, count), count * copies, findings
