"""The jobs that answer a project's questions. An analysis travels by its name."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from etascope.analyses.answer import Work
from etascope.analyses.registry import analysis_named, answers
from etascope.core.cache import Cache
from etascope.project.document import Project
from etascope_app.workers.service import JobProgress

_SLOW_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Answered:
    project: Project  # As it was when it was asked.
    answer: Any


def answer(
    cache: Cache, project: Project, name: str, changes: Mapping[str, Any], *, progress: JobProgress
) -> Iterator[Answered]:
    for each in answers(project, analysis_named(name), Work(progress, cache), **changes):
        yield Answered(project, each)


def draw(
    cache: Cache, project: Project, name: str, changes: Mapping[str, Any], *, progress: JobProgress
) -> Iterator[Answered]:
    """For the live plot. After a preview it pauses, so that a drag in progress gets the cores."""
    for each in answer(cache, project, name, changes, progress=progress):
        yield each
        if each.answer.is_preview:
            progress.rest()


def judge(
    cache: Cache, project: Project, name: str, changes: Mapping[str, Any], *, progress: JobProgress
) -> Iterator[Answered]:
    """For the list of regimens. If it was slow last time, it waits for a drag to pause."""
    if cache.seconds_to_judge > _SLOW_SECONDS:
        progress.rest()
    began, least = time.perf_counter(), cache.seconds_to_judge
    try:
        found, least = list(answer(cache, project, name, changes, progress=progress)), 0
    finally:
        cache.seconds_to_judge = max(time.perf_counter() - began, least)
    yield from found
