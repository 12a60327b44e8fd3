"""What another process needs to make the same runs. A model travels as its text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from etascope.analyses.shared.parts import SubjectRange
from etascope.analyses.shared.unused_columns import without_unused_columns
from etascope.language.reading.reader import parse_model
from etascope.population.design import Population
from etascope.population.effects import Reading
from etascope.project.document import Project
from etascope.project.study import Study, study_of
from etascope.simulation.run import Run
from etascope.simulation.simulate import Carry, simulate


@dataclass(frozen=True, eq=False)
class StudyRecipe:
    """A project, and what a command line may change in its study."""

    project: Project
    levels: Mapping[str, Reading]
    limits: Mapping[str, float]
    asked_for: tuple[str, ...] = ()

    @classmethod
    def of(cls, study: Study, asked_for: Iterable[str] = ()) -> "StudyRecipe":
        return cls(study.project, study.population.levels, study.limits, tuple(asked_for))

    def study(self) -> Study:
        """Every exported table is made from this, so it lacks the unused columns of a covariate table."""
        study = without_unused_columns(study_of(self.project), self.asked_for)
        return replace(study, population=replace(study.population, levels=self.levels), limits=self.limits)


@dataclass(frozen=True, eq=False)
class ModelRecipe:
    """A model without a project."""

    text: str
    seed: int = 1
    carry: Carry | None = None
    levels: Mapping[str, Reading] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)

    def run(self, share: SubjectRange) -> Run:
        assert share.events is not None
        who = share.who
        run = simulate(
            parse_model(self.text),
            share.events,
            who.count,
            self.seed,
            values=who.values,
            typical=who.typical,
            carry=self.carry,
            population=Population(levels=self.levels),
            lloq=self.limits,
            first=who.first,
            progress=who.progress,
        )
        return named(run, share)


def named(run: Run, share: SubjectRange) -> Run:
    """The run, with its subjects' IDs as the whole table has them."""
    if share.ids is not None:
        run.ids = share.ids
    return run
