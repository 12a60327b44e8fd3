"""The box plot of a measure, by regimen and stratum."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from etascope.figures.drawing import Drawing, Mark, Panel, box, key, target
from etascope.figures.styles import SELECTED
from etascope.metrics.statistics import Summary


@dataclass(frozen=True)
class Box:
    regimen: int
    stratum: int
    summary: Summary
    chosen: float | None  # The selected subject's value.


def box_plot(
    boxes: Sequence[Box],
    heading: str,
    regimens: Mapping[int, str],
    split: str,
    strata: Sequence[str],
    limits: tuple[float, float] | None,
) -> Drawing:
    order, is_split = list(regimens), len(strata) > 1
    width = 0.8 / len(order) if is_split else 0.6
    marks = target(*limits) if limits else []
    for each in (each for each in boxes if math.isfinite(each.summary.percentiles[0])):
        place = order.index(each.regimen)
        x = each.stratum + (place - (len(order) - 1) / 2) * width if is_split else place
        # A percentile among the subjects who have no value, and rank highest, runs off the top.
        percentiles = np.where(np.isnan(each.summary.percentiles), np.inf, each.summary.percentiles)
        marks += box(x, 0.85 * width, percentiles, each.regimen)
        if each.chosen is not None:
            marks.append(Mark("selected", np.array([x]), np.array([each.chosen]), SELECTED))
    title, names = "Median, quartiles, 5th and 95th percentile", strata if is_split else [""] * len(order)
    panel = Panel(marks, split, heading, title, x_names=names, from_zero=True)
    return Drawing([panel], 1, legend=[[key("bars", *each, opacity=0.6) for each in regimens.items()]])
