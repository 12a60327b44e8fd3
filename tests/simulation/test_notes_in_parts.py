"""A job in parts says what one run of all its subjects says."""

import pickle

import numpy as np
import pytest

import etascope
from etascope.core.notes import FailureCause, merged_notes
from etascope.dosing.regimen import Regimen, Series, Sizing
from etascope.simulation.treatment import treat
from support import dose, function, run, samples

MODEL = function("k <- 0.1", 'd/dt(a) <- -k * a\ny <- a / WT * (1 + (GROUP == "sick"))')
POPULATION = etascope.Population(
    {"WT": etascope.Normal(10, 10), "GROUP": etascope.Categorical({"young": 1, "old": 1, "rare": 0.1})}
)


@pytest.mark.parametrize("size", [2, 5, 20])
def test_the_parts_notes_merge_into_those_of_the_whole(size):
    def notes(count, first):
        return run(MODEL, dose(DV=3), *samples(1), n=count, first=first, population=POPULATION).notes

    parts = [pickle.loads(pickle.dumps(notes(size, first))) for first in range(1, 41, size)]
    whole = notes(40, 1)
    assert sorted(merged_notes(parts, 40)) == sorted(whole)
    for said in ("Dose rows that have a DV: 1.", "WT is below 0 in", "which no subject has"):
        assert said in " ".join(whole)


def test_a_subject_who_loses_several_doses_to_rounding_counts_once():
    model, weights = etascope.parse_model(MODEL), {"WT": [10, 30, 80], "GROUP": "sick"}
    by_weight = Sizing("WT", strengths=(100,))
    regimen = Regimen((Series(0, 1, sizing=by_weight), Series(12, 2, sizing=by_weight)))
    treated = treat(
        lambda events: etascope.simulate(model, events, 3, values=weights), regimen, np.array([24.0])
    )
    assert treated.notes == ("Rounding takes a dose down to nothing for 2 subjects.",)


def test_a_failure_keeps_its_kind_between_processes():
    saturated = function("vmax <- 1", "d/dt(a) <- -vmax * a / (1 + a)\ny <- a")
    (failure,) = run(saturated, dose(SS=1, II=12), *samples(1)).failures
    assert pickle.loads(pickle.dumps(failure)).cause is FailureCause.NO_STEADY_STATE


def test_a_run_for_another_job_shares_its_results_and_reports_only_to_that_job():
    first_job, second_job = [], []
    original = run(MODEL, dose(WT=1, GROUP="sick"), *samples(1), progress=first_job.append)
    solved = original.reporting_to(second_job.append).evaluate([original.prediction])[0]
    assert original.evaluate([original.prediction])[0] is solved
    assert second_job and not first_job
