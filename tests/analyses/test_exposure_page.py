"""What the Exposure page draws and lists."""

import numpy as np
import pytest
from scipy.stats import binned_statistic

from asking import answer
from etascope.metrics.trend import binned_medians
from etascope.project.document import Project
from support import function

MODEL = function(
    "lCL <- 0\neta.CL ~ 0.04\ns <- 0.1",
    "CL <- exp(lCL + eta.CL) * WT / 80\ncp <- central / 10\nd/dt(central) <- -CL * cp\n"
    "INR <- 1 + cp / 4\ncp ~ add(s)\nINR ~ add(s)",
).replace("  ini(", '  units <- list(time = "h", dosing = "mg", cp = "mg/L")\n  ini(')


def project(subjects=2000, **parts):
    covariates = [
        {"name": "WT", "distribution": "Uniform", "low": 40, "high": 120},
        {"name": "GENE", "distribution": "Categorical", "value": "AA 50, GG 50"},
    ]
    doses = [{"time": "0", "amount": amount, "interval": "24", "count": "3"} for amount in ("3 mg/kg", "240")]
    return Project.model_validate(
        {
            "model": MODEL,
            "subjects": subjects,
            "regimens": [{"doses": [each]} for each in doses],
            "population": {"covariates": covariates},
            "exposure": {"measure": "AUC", "window": "Steady state", "against": "WT"},
        }
        | parts
    )


def test_binned_medians_are_scipys_whatever_the_order():
    x, noise = np.random.default_rng(1).lognormal(size=(2, 1024))
    edges = np.quantile(x, np.linspace(0, 1, 9))
    expected = [binned_statistic(x, each, "median", edges).statistic for each in (x, x * noise)]
    np.testing.assert_allclose(binned_medians(x, x * noise), expected)
    np.testing.assert_allclose(binned_medians(x[::-1], (x * noise)[::-1]), expected)
    few = binned_medians(np.array([0.0, 0, 0, 1, 1, 1]), np.array([1, 2, np.inf, 4, 6, np.nan]))
    assert np.array(few).tolist() == [[0, 1], [2, 5]]


def test_trends_and_each_subjects_ratio_follow_the_closed_form():
    found = answer("exposure", project())
    by_weight, flat = found.trends
    np.testing.assert_allclose(by_weight.y, 240, rtol=0.06)
    np.testing.assert_allclose(flat.y, 240 * 80 / flat.x, rtol=0.06)
    points = next(each for each in found.of_ratios.panels[0].marks if each.kind == "points")
    np.testing.assert_allclose(points.y, 80 / points.x, rtol=1e-6)
    assert found.sentence.endswith("2,000 simulated subjects; on 3 mg/kg q24h and 240 mg q24h.")
    by_gene = answer("exposure", project().having(("exposure", "against"), "GENE")).trends[0]
    assert by_gene.y == pytest.approx([240, 240], rel=0.03)


def test_a_small_group_shows_its_subjects_and_the_axis_names_the_regimens():
    for subjects, kind, other in ((6, "dots", "box"), (20, "box", "dots")):
        (panel,) = answer("exposure", project(subjects)).figures[0].panels
        kinds = [each.kind for each in panel.marks]
        assert kinds.count(kind) == 2 and other not in kinds
        assert panel.x_names == ["3 mg/kg q24h", "240 mg q24h"]


def test_a_response_has_its_own_measures_and_a_saved_one_that_does_not_fit_is_noted():
    of = project(20, view={"output": "INR"})
    measures = {row[0].partition(" of INR")[0] for row in answer("exposure", of).tables[0].rows}
    assert measures == {"AUC", "Peak", "Time of peak", "Nadir", "Average", "End value"}
    assert (
        "which INR is not" in answer("exposure", of.having(("exposure", "measure"), "AUC per 24 h")).notes[0]
    )


def test_against_a_covariate_each_group_has_its_own_points_and_trends():
    model = MODEL.replace("WT / 80", 'WT / 80 * ifelse(GENE == "GG", 6, 1)')
    panels = answer("exposure", project(model=model, view={"split": "GENE"})).of_values.panels
    assert [each.title for each in panels] == ["GENE AA", "GENE GG"]
    assert panels[0].y_limits == panels[1].y_limits
    for panel, auc in zip(panels, (240, 40), strict=True):
        points, by_weight = (
            next(each for each in panel.marks if each.kind == kind) for kind in ("points", "line")
        )
        np.testing.assert_allclose(by_weight.y, auc, rtol=0.08)
        np.testing.assert_allclose(np.log(points.y[points.colours == 0]), np.log(auc), atol=0.9)
