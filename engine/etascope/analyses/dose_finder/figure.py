"""Each target's measure against the dose, for each schedule."""

from collections.abc import Sequence

import numpy as np

from etascope.analyses.dose_finder.candidates import Candidate
from etascope.analyses.shared.questions import Target
from etascope.figures.drawing import Drawing, Mark, Panel, target
from etascope.language.model import Model
from etascope.language.unit_labels import with_unit
from etascope.metrics.statistics import Summary


def against_dose(
    stratum: str,
    candidates: Sequence[Candidate],
    summaries: Sequence[Sequence[Summary]],
    targets: Sequence[Target],
    model: Model,
    dose_unit: str,
) -> Drawing:
    """A panel for each target. The summaries are by candidate and target."""
    panels = [
        _panel(candidates, own, each.question.heading(model), dose_unit, (each.low, each.high))
        for each, own in zip(targets, zip(*summaries, strict=True), strict=True)
    ]
    return Drawing(panels, min(len(panels), 3), title=stratum)


def _panel(
    candidates: Sequence[Candidate],
    summaries: Sequence[Summary],
    heading: str,
    dose_unit: str,
    limits: tuple[float, float],
) -> Panel:
    marks = target(*limits)
    for colour, schedule in enumerate(dict.fromkeys(each.schedule_text for each in candidates)):
        own = [index for index, each in enumerate(candidates) if each.schedule_text == schedule]
        own.sort(key=lambda index: candidates[index].dose)
        doses = np.array([candidates[index].dose for index in own])
        _, low, median, high, _ = np.array([summaries[index].percentiles for index in own]).T
        marks += [
            Mark("band", doses, low, colour, top=high, opacity=0.18),
            Mark("line", doses, median, colour, schedule),
            Mark("dots", doses, median, colour),
        ]
    return Panel(marks, with_unit("Dose", dose_unit), heading, "Median and quartiles", from_zero=True)
