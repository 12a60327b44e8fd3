import numpy as np
import pytest
from scipy import stats

from asking import dataset_of, stages
from etascope import Covariance, DrawTable, EtascopeError, StandardErrors, draw_parameters, parse_model
from etascope.analyses.registry import check
from etascope.formats.library.bundled import first_example
from etascope.formats.tables.text_table import any_table, kept_lines
from etascope.project.checks import study_of
from etascope.project.document import DoseRow, StoredTable, UncertaintyEntry, ValueRow
from etascope.project.study import SubjectSample
from support import function

MODEL = parse_model(
    function(
        "lcl <- 1\nv <- 2\nf <- c(0, 0.9, 1)\nshift <- 0.1\na + b ~ c(1, 0.8, 1)",
        "d/dt(A) <- -A\ny <- lcl + A / v + f + shift + a + b",
    )
)


def test_draws_have_the_given_covariance_and_more_of_them_leave_the_first_alone():
    uncertainty = Covariance(["lcl", "shift"], np.array([[0.04, 0.03], [0.03, 0.09]]))
    draws = draw_parameters(MODEL, uncertainty, 10_000)
    np.testing.assert_allclose(np.cov(list(draws.values.values())), uncertainty.matrix, rtol=0.07)
    assert draw_parameters(MODEL, uncertainty, 5).values["lcl"].tolist() == draws.values["lcl"][:5].tolist()


def test_every_draw_is_legal_and_the_method_says_how():
    draws = draw_parameters(MODEL, StandardErrors({"f": 0.2, "v": 2, "a": 0.5, "a:b": 0.3}), 1000)
    assert stats.kstest(draws.values["f"], stats.truncnorm(-4.5, 0.5, 0.9, 0.2).cdf).pvalue > 0.001
    assert draws.values["v"].min() > 0 and "drawn again" in draws.method
    assert all(
        abs(draws.model(index).correlation("a", "b")) <= 1 and draws.model(index).variance("a") > 0
        for index in range(1000)
    )


def test_a_table_of_draws_is_used_row_by_row_and_an_illegal_row_is_named():
    draws = draw_parameters(MODEL, DrawTable({"v": np.arange(1.0, 11), "a": np.arange(1.0, 11) * 2}), 4)
    assert len(set(draws.values["v"])) == 4 and (draws.values["a"] == 2 * draws.values["v"]).all()
    with pytest.raises(EtascopeError, match=r"Draw 2 of the table is not legal: f is 1.2"):
        draw_parameters(MODEL, DrawTable({"f": np.array([0.5, 1.2])}))


def bolus(**uncertainty):
    project = first_example().having(("regimens", 0, "doses"), (DoseRow(time="0", amount="80", route="IV"),))
    return project.having(("uncertainty",), UncertaintyEntry(**uncertainty))


def test_confidence_bands_match_the_closed_form_and_are_kept_apart_from_the_spread():
    project = bolus(method="Standard errors", errors=[ValueRow(name="lV", value="10%")], draws="400").having(
        ("subjects",), 300
    )
    *_, picture = stages("profiles", project.having(("view", "until"), "1"))
    curves, factors = picture.curves[0], np.exp(np.array([-1.96, 1.96]) * 0.1)
    np.testing.assert_allclose([edge[0] for edge in curves.typical], 10 * factors, rtol=0.035)
    for (low, high), centre in zip(curves.confidence, (curves.median, *curves.bands[90]), strict=True):
        np.testing.assert_allclose([low[0], high[0]], centre[0] * factors, rtol=0.035)
    assert picture.draws == (400, 400) and curves.bands[90][1][0] > 1.5 * curves.typical[1][0]


@pytest.mark.parametrize(
    "text",
    [
        "\tlCL\tlV\nlCL\t0.01\t\nlV\t0.005\t0.04\n",
        "lCL;lV\n0,01;0,005\n0,005;0,04\n",
        "name,lCL,lV\nlV,0.005,0.04\nlCL,0.01,0.005\n",
    ],
)
def test_a_covariance_matrix_is_read_as_people_paste_it(text):
    draws = study_of(
        bolus(
            method="Covariance matrix",
            matrix=StoredTable(lines=kept_lines(any_table(text, "pasted").columns, "pasted")),
            draws="5000",
        )
    ).draws
    np.testing.assert_allclose(np.cov(list(draws.values.values())), [[0.01, 0.005], [0.005, 0.04]], rtol=0.15)


def test_a_draw_table_with_an_unknown_column_is_refused_with_a_hint():
    (problem,) = check(
        bolus(method="Table of draws", table=StoredTable(lines=("lcl", "1")))
    ).problems.values()
    assert "Did you mean lCL?" in problem.cause


@pytest.mark.parametrize("new_subjects", [False, True])
def test_subjects_are_nested_in_draws_in_the_data_set(new_subjects):
    project = bolus(
        method="Table of draws", table=StoredTable(lines=("lV", "1", "2")), new_subjects=new_subjects
    )
    dataset = dataset_of(project.having(("export", "draws"), True), SubjectSample(3), keep=["V", "eta.V"])
    first, second = (frame.groupby("ID").first() for frame in dataset.frames())
    assert (first.index.tolist(), second.index.tolist(), second.SUBJECT.tolist()) == (
        [1, 2, 3],
        [4, 5, 6],
        [1, 2, 3],
    )
    np.testing.assert_allclose(np.log(second.V) - second["eta.V"], 2)
    assert (first["eta.V"].tolist() != second["eta.V"].tolist()) == new_subjects


def test_a_huge_standard_error_of_a_variance_gives_no_infinite_draw():
    name = next(iter(MODEL.effects))
    draws = draw_parameters(MODEL, StandardErrors({name: 1000 * MODEL.variance(name)}), 200)
    assert np.isfinite(draws.values[name]).all() and "drawn again" in draws.method
