"""The tornado plot of parameters, beside the forest plot of covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.figures.drawing import Drawing, Limits, Mark, Panel, bars, key, labels
from etascope.figures.styles import INK, MUTED
from etascope.metrics.statistics import CONFIDENCE

_SAME = 5e-4  # A ratio this near to 1 has no visible bar.
_NO_CHANGE = Mark("upright reference", np.ones(1), np.empty(0), INK)
_EQUIVALENCE = Mark("upright range", np.array([0.8, 1.25]), np.empty(0), 2)


@dataclass(frozen=True)
class Effect:
    """Ratios to the typical subject. For a parameter: at its lower and its higher value."""

    label: str
    ratios: tuple[float, ...]
    interval: tuple[float, float] | None = None  # Of a covariate's ratio, under uncertainty.


def tornado_and_forest(
    measure: str, stratum: str, change: float, parameters: Sequence[Effect], covariates: Sequence[Effect]
) -> Drawing:
    ratios = np.nan_to_num(np.array([each.ratios for each in parameters]).reshape(-1, 2), nan=1)
    sides = [
        bars(np.ones(len(ratios)), ratios[:, side], side, f"Parameter {sign}{change:g}%", 0.7 - 0.2 * side)
        for side, sign in enumerate("−+")
    ]
    names = [each.label for each in parameters]
    idle = np.flatnonzero([all(abs(ratio - 1) < _SAME for ratio in each.ratios) for each in parameters])
    remarks = labels(np.ones(len(idle)), idle, ["no effect"] * len(idle), MUTED, "right")
    x_title = f"{measure}, ratio to typical"
    tornado = Panel([*sides, _NO_CHANGE, remarks], x_title, title="Parameters", y_names=names)
    # The remarks stand to the right of 1, and need a share of the axis there.
    right = 1 + 0.7 * (1 - ratios.min(initial=1)) if len(idle) else 1
    panels, legend = (
        [_at_least(tornado, 0.945, max(1.055, right))],
        [key("bars", each.colour, each.name) for each in sides],
    )
    if covariates:
        panels.append(_at_least(_forest(covariates, x_title), 0.72, 1.33))
        interval = f", with {CONFIDENCE}% CI" if covariates[0].interval else ""
        legend.append(key("upright range", _EQUIVALENCE.colour, "0.8 to 1.25", 0.2))
        legend.append(key("words", INK, f"Covariates: 5th and 95th percentile, or category{interval}"))
    return Drawing(panels, len(panels), title=stratum, legend=[legend])


def _at_least(panel: Panel, low: float, high: float) -> Panel:
    """Small effects must look small."""
    fitted = panel.limits("x")
    return replace(panel, x_limits=Limits(min(fitted.low, low), max(fitted.high, high)))


def _forest(covariates: Sequence[Effect], x_title: str) -> Panel:
    rows, ratios = np.arange(len(covariates)), np.array([each.ratios[0] for each in covariates])
    intervals = np.array([(*(each.interval or (np.nan, np.nan)), np.nan) for each in covariates])
    intervals[~np.isfinite(ratios)] = np.nan
    marks = [
        _EQUIVALENCE,
        _NO_CHANGE,
        Mark("line", intervals.ravel(), np.repeat(rows, 3)),
        Mark("squares", ratios, rows),
    ]
    names = [f"{each.label}: {each.ratios[0]:.2f}" for each in covariates]
    return Panel(marks, x_title, title="Covariates", y_names=names, width=2)
