"""A profile or a bootstrap lands on its own fit, whatever happens to the list of fits meanwhile."""

from dataclasses import replace

import pytest

from etascope import EtascopeError
from etascope.analyses.fit import fits
from etascope.estimation.results import Profile, ResampledEstimates
from etascope.project.document import Project, StoredTable

MODEL = "ini({a <- 1; s <- c(0, 1)})\nmodel({\ny <- a\ny ~ add(s)\n})"
DATA = StoredTable(source="Study", lines=("ID\tTIME\tDV", "1\t0\t2", "2\t0\t3", "3\t0\t5"))
PROFILES = (Profile("a", (1.0, 2.0), (4.0, 1.0), 1.0, 5.0),)


@pytest.fixture(scope="module")
def twins():
    """The same fit, made twice."""
    project = Project(model=MODEL, data=DATA)
    result, table = fits.fit_study(project)
    return fits.with_fit(fits.with_fit(project, result, table), result, table)


def profiled(project, kept):
    return fits.with_follow_up(project, kept, replace(kept.result, profiles=PROFILES)).fitting.fits


def test_of_two_equal_fits_the_chosen_one_gets_it(twins):
    assert [each.result.profiles for each in profiled(twins, twins.fitting.fits[1])] == [(), PROFILES]


def test_it_follows_a_fit_that_is_renamed_or_moves_up(twins):
    (kept,) = profiled(fits.without_fit(fits.renamed(twins, 2, "Final"), 1), twins.fitting.fits[1])
    assert (kept.name, kept.result.profiles) == ("Final", PROFILES)


def test_it_goes_neither_to_the_twin_of_a_removed_fit_nor_to_a_new_fit_with_its_id(twins):
    removed, rest = twins.fitting.fits[1], fits.without_fit(twins, 2)
    other_model = fits.with_fit(rest, replace(removed.result, model=f"{MODEL}\n"), DATA)
    other_data = fits.with_fit(rest, removed.result, DATA.having(("lines", 3), "3\t1\t5"))
    assert other_model.fitting.fits[1].id == other_data.fitting.fits[1].id == removed.id
    for project in (rest, other_model, other_data):
        with pytest.raises(EtascopeError, match="Fit 2 was removed"):
            profiled(project, removed)


def test_undoing_a_bootstrap_meanwhile_neither_loses_the_profile_nor_brings_the_bootstrap_back(twins):
    kept = twins.fitting.fits[1]
    started_from = kept.having(
        ("result",), replace(kept.result, bootstrap=ResampledEstimates(("a",), (), 0, ""))
    )
    result = profiled(twins, started_from)[1].result
    assert (result.profiles, result.bootstrap) == (PROFILES, None)
