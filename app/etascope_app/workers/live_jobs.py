"""The jobs that follow a drag. While it goes on, slow work waits, and leaves the cores to the window."""

import time
from collections.abc import Iterator

from etascope.analyses.attainment.analysis import OnTarget, on_target
from etascope.analyses.profiles.analysis import pictures
from etascope.analyses.profiles.result import Profiles
from etascope.core.cache import Cache
from etascope.project.document import Project
from etascope_app.workers.service import JobProgress

_SLOW_SECONDS = 0.2


def draw(cache: Cache, project: Project, *, progress: JobProgress) -> Iterator[Profiles]:
    for picture in pictures(cache, project, progress=progress, for_screen=True):
        yield picture
        if picture.is_preview:
            progress.rest()


def judge(cache: Cache, project: Project, *, progress: JobProgress) -> Iterator[OnTarget]:
    if cache.seconds_to_judge > _SLOW_SECONDS:
        progress.rest()
    began, least = time.perf_counter(), cache.seconds_to_judge
    try:
        found, least = on_target(cache, project, progress), 0
    finally:
        cache.seconds_to_judge = max(time.perf_counter() - began, least)
    yield found
