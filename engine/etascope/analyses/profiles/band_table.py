"""The numbers behind the plot of profiles."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from etascope.analyses.profiles.result import Profiles


def band_frames(profiles: Profiles) -> Iterator[pd.DataFrame]:
    """A row for each regimen, stratum and time, in the units that are shown. An omitted band is empty."""
    has_confidence = any(each.confidence for each in profiles.curves)
    for each in profiles.curves:
        levels, nothing = {50.0: each.median}, (np.full(len(each.times), np.nan),) * 2
        for width in profiles.view.bands:
            levels[50 - width / 2], levels[50 + width / 2] = each.bands.get(width, nothing)
        frame = pd.DataFrame({"REGIMEN": each.arm.name, "SUBJECTS": each.solved, "TIME": each.times})
        if len(profiles.strata) > 1:
            frame.insert(1, "STRATUM", profiles.strata[each.stratum])
        frame["OUTPUT"], frame["RESIDUAL"] = profiles.output, int(profiles.view.residual)
        for level in sorted(levels):
            frame[f"P{level:g}"] = levels[level]
        limited = dict.fromkeys((50, min(levels), max(levels)) if has_confidence else ())
        for level, (low, high) in zip(limited, (*each.confidence, nothing, nothing), strict=False):
            frame[f"P{level:g}_LO"], frame[f"P{level:g}_HI"] = low, high
        yield frame.assign(TIMEUNIT=profiles.time_unit, UNIT=profiles.output_unit)
