"""The run that `simulate` returns. A data set is made from a run, so the run itself cannot make one."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from etascope.simulation.run import Run, UnsolvedWarning, summarise_failures

if TYPE_CHECKING:
    import pandas as pd


class TabularRun(Run):
    """`run["cp"]` is an array of subjects by observation times, and `run.to_frame()` is the data set."""

    def to_frame(self, keep: Sequence[str] = (), *, decompose: bool = False) -> "pd.DataFrame":
        """The table that `etascope simulate` writes.

        `keep` adds variables or random effects, and `decompose` the parts that sum to DV.
        """
        import pandas as pd

        from etascope.simulation.dataset import frames

        frame = pd.concat(frames(self, keep, decompose=decompose), ignore_index=True)
        if self.failures_so_far:
            warnings.warn(summarise_failures(self.failures_so_far, len(self)), UnsolvedWarning, stacklevel=2)
        return frame
