"""What another process needs to make the same runs. A model travels as its text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from etascope.analyses.shared.parts import SubjectRange
from etascope.analyses.shared.unused_columns import without_unused_columns
from etascope.core.arrays import Array
from etascope.language.reading.reader import parse_model
from etascope.population.design import Population
from etascope.population.effects import Reading
from etascope.project.arm import Arm
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.study import Study
from etascope.simulation.run import Run
from etascope.simulation.simulate import Carry, simulate


@dataclass(frozen=True, eq=False)
class StudyRecipe:
    """A study without its model and its draws, which the project gives again."""

    project: Project
    arms: tuple[Arm, ...]
    sampling: Array
    limits: Mapping[str, float]

    @classmethod
    def of(cls, study: Study, asked_for: Iterable[str]) -> "StudyRecipe":
        """Every exported table is made from this, so it lacks the unused columns of a covariate table."""
        return cls(study.project, without_unused_columns(study, asked_for).arms, study.sampling, study.limits)

    def study(self) -> Study:
        return replace(study_of(self.project), arms=self.arms, sampling=self.sampling, limits=self.limits)


@dataclass(frozen=True, eq=False)
class ModelRecipe:
    """A model without a project."""

    text: str
    seed: int = 1
    carry: Carry | None = None
    levels: Mapping[str, Reading] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)

    def run(self, subject_range: SubjectRange) -> Run:
        assert subject_range.events is not None
        sample = subject_range.who
        run = simulate(
            parse_model(self.text),
            subject_range.events,
            sample.count,
            self.seed,
            values=sample.values,
            typical=sample.typical,
            carry=self.carry,
            population=Population(levels=self.levels),
            lloq=self.limits,
            first=sample.first,
            progress=sample.progress,
        )
        return named(run, subject_range)


def named(run: Run, subject_range: SubjectRange) -> Run:
    """The run, with its subjects' IDs as the whole table has them."""
    return run if subject_range.ids is None else replace(run, given_ids=subject_range.ids)
