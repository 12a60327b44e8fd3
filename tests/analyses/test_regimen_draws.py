"""In a data set each regimen is a set of measurements of its own, in the same people."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from asking import dataset_of
from etascope.analyses.fit import fits
from etascope.project.checks import study_of
from etascope.project.document import CovariateRow, DoseRow, PopulationEntry, Project, RegimenEntry, RuleRow
from etascope.project.edits import regimens as regimen_edits
from etascope.project.study import SubjectSample
from support import function

INI = "eta.V ~ 0.1\nocc.F ~ 0.03922 | OCC\nsite.V ~ 0.1 | SITE\nerr <- 0.2"
MODEL = """V <- WT * exp(eta.V + site.V)
d/dt(depot) <- -depot
d/dt(central) <- depot - 0.2 * central
f(depot) <- exp(occ.F)
cp <- central / V
cp ~ prop(err)"""
PEOPLE = PopulationEntry(
    covariates=(
        CovariateRow(name="WT", distribution="Uniform", low="50", high="90"),
        CovariateRow(name="SITE", distribution="Groups", value="4"),
    )
)
SERIES = DoseRow(time="0", amount="100", interval="12", count="4")


def project_of(*regimens, subjects=400):
    numbered = [each.model_copy(update={"id": n, "name": f"R{n}"}) for n, each in enumerate(regimens, 1)]
    return Project(
        model=function(INI, MODEL), regimens=numbered, population=PEOPLE, sampling="2, 40", subjects=subjects
    )


def rows_by_regimen(project, keep=()):
    frame = pd.concat(dataset_of(project, SubjectSample(), keep=keep).frames())
    frame = frame.assign(REGIMEN=frame.get("REGIMEN", study_of(project).arms[0].name))
    return {
        name: rows.drop(columns=["ID", "SUBJECT", "REGIMEN"], errors="ignore").reset_index(drop=True)
        for name, rows in frame.groupby("REGIMEN")
    }


def test_a_crossover_of_twelve_has_the_power_that_theory_gives():
    """PowerTOST gives 56.6% for a ratio of 0.95 and a CV of 20% within subjects."""
    trials, size = 2000, 12
    products = (RegimenEntry(doses=(DoseRow(time="0", amount=amount),)) for amount in ("100", "95"))
    project = project_of(*products, subjects=trials * size).having(("sampling",), "2")
    # The model is linear, so any one level is in proportion to the AUC.
    reference, test = (np.log(rows.query("EVID == 0").IPRED) for rows in rows_by_regimen(project).values())
    by_sequence = (test - reference).to_numpy().reshape(trials, 2, size // 2)
    error = np.sqrt(by_sequence.var(axis=2, ddof=1).mean(axis=1) / size)
    farthest = np.abs(by_sequence.mean(axis=(1, 2))) + stats.t.ppf(0.95, size - 2) * error
    assert np.mean(farthest < np.log(1.25)) == pytest.approx(0.566, abs=0.03)


def test_the_people_are_shared_and_their_errors_and_occasions_are_not():
    twins = project_of(*[RegimenEntry(doses=(SERIES,))] * 2)
    first, second = rows_by_regimen(twins, ["eta.V", "site.V", "occ.F"]).values()
    shared = ["WT", "SITE", "eta.V", "site.V", "PRED"]
    pd.testing.assert_frame_equal(first[shared], second[shared])
    for own in (lambda rows: rows.DV / rows.IPRED, lambda rows: rows["occ.F"].where(rows.EVID == 0)):
        assert abs(own(first).corr(own(second))) < 0.12
        assert own(second).std() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ({"missed": "30"}, "AMT"),
        ({"timing": "1"}, "TIME"),
        ({"rules": (RuleRow(visits="12", above="0.2", action="-50%"),)}, "AMT"),
    ],
)
def test_adherence_and_the_levels_that_rules_read_differ_in_a_data_set_but_not_on_the_screen(cells, column):
    twins = project_of(*[RegimenEntry(doses=(SERIES,), **cells)] * 2, subjects=100)
    twins = twins.having(("model",), twins.model.replace("0.03922", "0"))
    first, second = rows_by_regimen(twins).values()
    assert not first[column].equals(second[column])
    study = study_of(twins)
    np.testing.assert_array_equal(
        *(study.run(arm, np.array([40.0]), SubjectSample())["DV"] for arm in study.arms)
    )


def test_the_first_regimen_has_the_draws_of_the_screen():
    project = project_of(*[RegimenEntry(doses=(SERIES,), missed="30")] * 2, subjects=20)
    study = study_of(project)
    levels = rows_by_regimen(project)["R1"].query("EVID == 0").DV
    np.testing.assert_allclose(levels, study.sampled(study.arms[0], SubjectSample())["DV"].ravel())


@pytest.mark.parametrize(
    "edit",
    [
        lambda project: project.having(("regimens",), project.regimens[::-1]),
        lambda project: project.having(("reference",), 2),
        lambda project: project.having(("export", "skip"), ("R1",)),
        lambda project: regimen_edits.rename_regimen(project, 1, "Renamed"),
        lambda project: regimen_edits.hide_regimen(project, 0, True),
        lambda project: regimen_edits.delete_regimen(project, 1),
        lambda project: regimen_edits.delete_regimen(regimen_edits.delete_regimen(project, 0), 0),
    ],
)
def test_no_edit_of_the_list_changes_a_regimens_rows(edit):
    project = project_of(*[RegimenEntry(doses=(SERIES,), missed="20")] * 3, subjects=10)
    before, edited = rows_by_regimen(project), edit(project)
    ids = {regimen.name: regimen.id for regimen in edited.regimens}
    for name, rows in rows_by_regimen(edited).items():
        pd.testing.assert_frame_equal(rows, before[f"R{ids[name]}"])


def test_a_fit_of_simulated_regimens_counts_no_subject_twice():
    """The standard error of a mean is the SD over the root of the number of different people."""
    model = function("mu <- 10\neta ~ 4\nerr <- 0.1", "y <- mu + eta\ny ~ add(err)")
    project = Project(
        model=model, regimens=(RegimenEntry(), RegimenEntry(name="B")), sampling="1, 2", subjects=40
    )
    result, table = fits.fit_simulation(project)
    headings, *lines = (line.split("\t") for line in table.lines)
    means = pd.DataFrame(lines, columns=headings).astype({"ID": int, "DV": float}).groupby("ID").DV.mean()
    assert abs(np.corrcoef(means.iloc[:40], means.iloc[40:])[0, 1]) < 0.5
    assert result.errors["mu"] == pytest.approx(stats.sem(means), rel=0.02)
