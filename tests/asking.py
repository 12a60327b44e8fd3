"""Short ways to ask a project's questions."""

from etascope.analyses.answer import Work
from etascope.analyses.dataset.parts import study_dataset
from etascope.analyses.registry import analysis_named, answers, asked_of
from etascope.analyses.shared.measuring import Measurer
from etascope.core.cache import Cache
from etascope.project.study import SubjectSample


def stages(name, project, cache=None, **changes):
    """Every answer that an analysis gives on the way to its whole one."""
    return answers(project, analysis_named(name), Work(cache=cache or Cache()), **changes)


def answer(name, project, cache=None, **changes):
    return list(stages(name, project, cache, **changes))[-1]


def question(name, project):
    return asked_of(project, analysis_named(name))[1]


def chosen_measure(project, sample, arm=0):
    """The Exposure page's measure, for each subject."""
    study, asked = asked_of(project, analysis_named("exposure"))
    return Measurer(study, sample).values(study.arms[arm], asked.chosen)


def dataset_of(project, sample=None, keep=()):
    return study_dataset(*asked_of(project, analysis_named("dataset")), sample or SubjectSample(), keep=keep)
