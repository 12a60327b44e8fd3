"""The regimens that might be the best after all, since only Monte Carlo error puts them behind it."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from etascope.analyses.dose_finder.result import FinderAnswer, Rival, best_of
from etascope.analyses.shared.suggestions import round_above
from etascope.core.arrays import Array
from etascope.metrics.statistics import CONFIDENCE_LIMITS
from etascope.project.document import MAX_SUBJECTS

_Z = NormalDist().inv_cdf(CONFIDENCE_LIMITS[1] / 100)
_Z_POWER = NormalDist().inv_cdf(0.8)
_LEAST_GAP = 2  # Points. A smaller gap says little about the true one, and takes ever more subjects.


def rivals_of(
    found: FinderAnswer, stratum: int, on_target: Sequence[Array], *, highest: bool
) -> Iterator[Rival]:
    """`on_target` has, for each candidate, the packed bits of the stratum's subjects who meet the targets."""
    best = found.best[stratum]
    if best is None:
        return
    top = found.shares[best][stratum]
    is_reached = top.within >= found.goal
    for index, candidate in enumerate(found.candidates):
        own = found.shares[index][stratum]
        if index == best:
            continue
        if is_reached:
            # Among those that reach the goal the dose decides, so a rival must then be preferred.
            pair = [found.candidates[best], candidate]
            if best_of(pair, [top, top], found.goal, highest=highest) and own.interval[1] >= found.goal:
                variance = max(each * (100 - each) for each in (own.within, found.goal)) / 1e4
                yield Rival(index, stratum, True, found.goal - own.within, variance)
            continue
        # McNemar's test: only the subjects who are on target on just one of the two tell them apart.
        discordant = np.unpackbits(np.asarray(on_target[index] ^ on_target[best], np.uint8)).sum() / top.count
        gap = top.within - own.within
        if gap <= 100 * _Z * math.sqrt(discordant / top.count):
            yield Rival(index, stratum, False, gap, float(discordant))


def subjects_needed(found: FinderAnswer, subjects: int) -> str:
    """For the verdict: how many subjects would tell, four times in five."""
    if not found.rivals:
        return ""

    def needed(rival: Rival) -> float:
        in_stratum = rival.variance * (100 * (_Z + _Z_POWER) / max(rival.gap, _LEAST_GAP)) ** 2
        return in_stratum * subjects / found.shares[0][rival.stratum].count

    hardest = max(found.rivals, key=needed)
    if not hardest.variance:
        return "The very same subjects are on target."
    gap, count = f"a difference of {max(hardest.gap, _LEAST_GAP):.0f} points", round_above(needed(hardest))
    if count <= subjects:
        return f"These subjects would have shown {gap}."
    if count > MAX_SUBJECTS:
        return f"To settle {gap} takes about {count:,.0f} subjects, more than can be simulated."
    return f"About {count:,.0f} subjects would settle {gap}."
