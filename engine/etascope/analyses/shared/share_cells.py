"""Shares of subjects on target, as words and as the cells of a table."""

from collections.abc import Sequence

import numpy as np

from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.questions import Target
from etascope.language.model import Model
from etascope.metrics.statistics import CONFIDENCE, Shares
from etascope.project.arm import Arm

INTERVAL = f"{CONFIDENCE}% MC interval"


def targets_phrase(targets: Sequence[Target], model: Model, arms: Sequence[Arm]) -> str:
    return "; and ".join(target.phrase(model, arms) for target in targets)


def percent_text(value: float) -> str:
    """Only none and all are written as 0.0 and 100.0."""
    if np.isnan(value):
        return ""
    return "<0.1" if 0 < value < 0.05 else ">99.9" if 99.95 <= value < 100 else f"{value:.1f}"


def interval_text(low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{low:.1f} to {high:.1f}"


def share_cells(found: Shares, *, has_sides: bool, unsolved_heading: str) -> dict[str, str]:
    """Combined targets have no below and above. An empty `unsolved_heading` leaves out that column."""
    cells = {
        "Below %": percent_text(found.below) if has_sides else "",
        "Within %": percent_text(found.within),
        "Above %": percent_text(found.above) if has_sides else "",
    }
    if unsolved_heading:
        cells[unsolved_heading] = percent_text(found.unsolved)
    return cells | {INTERVAL: interval_text(*found.interval)}


def unsolved_heading(measurer: Measurer, found: Sequence[Shares]) -> str:
    if not any(each.unsolved > 0 for each in found):
        return ""
    return "No steady state %" if measurer.only_lacks_steady_state else "No result %"
