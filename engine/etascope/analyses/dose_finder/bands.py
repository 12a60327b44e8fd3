"""The best doses of the strata, as one regimen with dose bands."""

from collections.abc import Sequence

from etascope.analyses.dose_finder.candidates import Varied, reference_on
from etascope.analyses.dose_finder.result import Banded, FinderAnswer, best_of
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.metrics.strata import Strata
from etascope.population.derived import Derived
from etascope.project.document import BandRow
from etascope.project.reading.dose_rows import BY_BANDS, is_by_bands


def banded(varied: Varied, strata: Strata, found: FinderAnswer, only_limit: Sequence[bool]) -> Banded | None:
    """Bands hold amounts only, so all strata share a schedule. None where bands cannot give these doses."""
    if len(found.filled) < 2 or not _bands_can_say(varied, strata.covariate):
        return None
    chosen = _on_one_schedule(found, only_limit)
    if not chosen:
        return None
    candidates = {stratum: found.candidates[index] for stratum, index in chosen.items()}
    first = candidates[found.filled[0]]
    if strata.edges is None:
        starts = list(map(strata.short, strata.names))
    else:  # The first band has no lower limit, and one without subjects joins the band below it.
        starts = ["", *map(format_number, strata.edges)]
        starts[found.filled[0]] = ""
    bands = tuple(
        BandRow(start=starts[at], amount=format_number(each.dose)) for at, each in candidates.items()
    )
    # The varied rows are those in which two doses of this schedule would differ.
    other = varied.candidate(2 * first.dose, first.interval, first.infusion).regimen
    rows = tuple(
        row if row == same else row.having(("amount",), BY_BANDS)
        for row, same in zip(first.regimen.doses, other.doses, strict=True)
    )
    regimen = first.regimen.model_copy(
        update={"doses": rows, "band_covariate": strata.covariate, "bands": bands}
    )
    try:
        reference_on(varied.study, regimen)
    except EtascopeError:  # A category's name may read as a wrong number.
        return None
    doses = "; ".join(f"{each.dose_text} for {found.strata[at]}" for at, each in candidates.items())
    words = f"{doses}{', all ' if first.schedule_text else ''}{first.schedule_text}."
    return Banded(regimen, chosen, words)


def _bands_can_say(varied: Varied, covariate: str) -> bool:
    """The doses must be flat, and the covariate must be the same at every dose as where it splits."""
    arm = varied.arm
    altered = {each.name for each in arm.changes} | {each.name for each in arm.overrides}
    altered = (altered | {*arm.population.occasions}) & {*arm.population.names}
    follows_others = isinstance(arm.population.covariates.get(covariate), Derived)
    return not (
        "/" in varied.dose_unit
        or covariate in altered
        or (follows_others and altered)
        or any(is_by_bands(varied.regimen.doses[index]) for index in varied.kept)
    )


def _on_one_schedule(found: FinderAnswer, only_limit: Sequence[bool]) -> dict[int, int]:
    """Each stratum's best dose on the schedule that puts most subjects on target, counted up to the goal."""
    options = []
    for own in found.schedules.values():
        candidates, chosen = [found.candidates[index] for index in own], {}
        for stratum in found.filled:
            shares = [found.shares[index][stratum] for index in own]
            if (best := best_of(candidates, shares, found.goal, highest=only_limit[stratum])) is not None:
                chosen[stratum] = own[best]
        if len(chosen) == len(found.filled):
            options.append(chosen)

    def merit(chosen: dict[int, int]) -> tuple[float, int, float]:
        shares = [found.shares[index][stratum] for stratum, index in chosen.items()]
        return (
            round(sum(each.count * min(each.within, found.goal) for each in shares), 6),
            sum(found.best[stratum] == index for stratum, index in chosen.items()),
            found.candidates[next(iter(chosen.values()))].interval,
        )

    return max(options, key=merit, default={})
