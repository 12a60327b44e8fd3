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
_MOST_NAMED = 2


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
        # Among those that reach the goal the dose decides, so a rival is one that would then be preferred.
        is_preferred = best_of([found.candidates[best], candidate], [top, top], found.goal, highest=highest)
        if index == best or (is_reached and not is_preferred):
            continue
        # McNemar's test: only the subjects who are on target on just one of the two tell them apart.
        discordant = np.unpackbits(np.asarray(on_target[index] ^ on_target[best], np.uint8)).sum() / top.count
        gap = top.within - own.within
        if gap <= 100 * _Z * math.sqrt(discordant / top.count):
            yield Rival(index, stratum, gap, float(discordant))
        elif is_reached and own.interval[1] >= found.goal:
            yield Rival(index, stratum, found.goal - own.within, own.within * (100 - own.within) / 1e4)


def rivals_text(found: FinderAnswer, subjects: int) -> str:
    """For the verdict: which they are, and how many subjects would tell, four times in five."""
    if not found.rivals:
        return ""
    rivals = sorted(found.rivals, key=lambda each: each.gap)
    names = [
        found.candidates[each.candidate].name
        + (f" for {found.strata[each.stratum]}" if len(found.filled) > 1 else "")
        for each in rivals[:_MOST_NAMED]
    ]
    names += [f"{len(rivals) - _MOST_NAMED:,} more"] if len(rivals) > _MOST_NAMED else []
    text = f" Within Monte Carlo error of the best (≈ in the map): {'; '.join(names)}."

    def needed(rival: Rival) -> float:
        in_stratum = rival.variance * (100 * (_Z + _Z_POWER) / max(rival.gap, _LEAST_GAP)) ** 2
        return in_stratum * subjects / found.shares[0][rival.stratum].count

    hardest = max(rivals, key=needed)
    if not hardest.variance:
        return f"{text} The very same subjects are on target."
    gap, count = f"a difference of {max(hardest.gap, _LEAST_GAP):.0f} points", round_above(needed(hardest))
    if count <= subjects:
        return f"{text} These subjects would have shown {gap}."
    if count > MAX_SUBJECTS:
        return f"{text} To settle {gap} takes about {count:,.0f} subjects, more than can be simulated."
    return f"{text} About {count:,.0f} subjects would settle {gap}."
