"""The numbers behind the plot of profiles."""

from collections.abc import Iterator

import pandas as pd

from etascope.analyses.profiles.result import Profiles


def band_frames(profiles: Profiles) -> Iterator[pd.DataFrame]:
    """A row for each regimen, stratum and time, in the units that are shown."""
    for each in profiles.curves:
        levels = {50.0: each.median}
        for width, (low, high) in each.bands.items():
            levels |= {50 - width / 2: low, 50 + width / 2: high}
        frame = pd.DataFrame({"REGIMEN": each.arm.name, "SUBJECTS": each.solved, "TIME": each.times})
        if len(profiles.strata) > 1:
            frame.insert(1, "STRATUM", profiles.strata[each.stratum])
        frame["OUTPUT"], frame["RESIDUAL"] = profiles.output, int(profiles.view.residual)
        for level in sorted(levels):
            frame[f"P{level:g}"] = levels[level]
        for level, (low, high) in zip((50, min(levels), max(levels)), each.confidence, strict=False):
            frame[f"P{level:g}_LO"], frame[f"P{level:g}_HI"] = low, high
        yield frame.assign(TIMEUNIT=profiles.time_unit, UNIT=profiles.output_unit)
