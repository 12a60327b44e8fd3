"""The .ext, the .cov and the tables, laid out as NONMEM writes them."""

import numpy as np
import pytest

import etascope
from etascope.formats.project_file import read_project
from formats.models.nonmem.small_run import BOLUS, TIMES

NAMES = ["THETA1", "THETA2", "SIGMA(1,1)", "OMEGA(1,1)", "OMEGA(2,1)", "OMEGA(2,2)"]
FINAL = [2, 10, 0.04, 0.09, 0.03, 0.16]
RUN = {
    "PK": "CL=THETA(1)*EXP(ETA(1))\nV=THETA(2)*EXP(ETA(2))\nS1=V",
    "THETA": "(0,1) ; CL\n10 FIX ; V",
    "OMEGA": "BLOCK(2) SD CORR .5 .1 .5",
    "SIGMA": ".5 SD",
    "ESTIMATION": "METHOD=SAEM\n$EST METHOD=IMP EONLY=1",
}


def listing(number, header, rows, separator=" "):
    lines = [header, *([first, *(f"{value: .5E}" for value in row)] for first, row in rows)]
    return f"TABLE NO. {number:5}: Method: Problem=1 Subproblem=0\n" + "".join(
        separator.join(f" {cell:>12}" for cell in line) + "\n" for line in lines
    )


def step(number, values=FINAL, *, ends=True, code=0, separator=" "):
    rows = [("-5", [1, 10, 1, 1, 0, 1, 99]), ("0", [1, 10, 1, 1, 0, 1, 99])]
    rows += [
        ("-1000000000", [*values, 5]),
        ("-1000000001", [0.1, 1e10, 0.1, 0.1, 0.1, 0.1, 0]),
        ("-1000000006", [0, 1, 0, 0, 0, 0, 0]),
        ("-1000000007", [code, 0, 0, 0, 0, 0, 0]),
    ] * ends
    return listing(number, ["ITERATION", *NAMES, "OBJ"], rows, separator)


def covariance(number):
    matrix = np.diag([0.01, 0, 1e-4, 4e-4, 1e-4, 9e-4])
    matrix[0, 2] = matrix[2, 0] = 2e-4
    return listing(number, ["NAME", *NAMES], zip(NAMES, matrix, strict=True))


@pytest.mark.parametrize("separator", [" ", ","])
def test_the_estimates_are_the_last_steps_and_are_variances_however_they_were_entered(write, separator):
    path = write(**RUN)
    steps = step(1, [3, 10, 1, 1, 0, 1], separator=separator) + step(2, separator=separator)
    path.with_suffix(".ext").write_text(steps)
    model = etascope.read_model(path)
    assert [each.value for each in model.parameters.values()] == pytest.approx([2, 10, 0.2])
    assert model.blocks[0].variances == pytest.approx([0.09, 0.16])
    assert model.blocks[0].correlations[1][0] == pytest.approx(0.25)


@pytest.mark.parametrize("option", ["", "FILE=run.ext"])
@pytest.mark.parametrize("text", [step(1), step(1) + step(2, ends=False), step(1) + step(2)[:-380], ""])
def test_a_run_that_stopped_before_its_last_estimates_did_not_finish(write, option, text):
    path = write(**RUN | {"ESTIMATION": f"{option} {RUN['ESTIMATION']}"})
    path.with_suffix(".ext").write_text(text)
    run = etascope.read_nonmem(path)
    assert "did not finish" in run.notes[0]
    assert run.model.parameters["theta.CL"].value == 1


def test_rounding_errors_are_reported(write):
    path = write(**RUN)
    path.with_suffix(".ext").write_text(step(1) + step(2, code=134))
    assert "termination code 134" in read_project(path).about


@pytest.mark.parametrize("name", ["run.ext", "raw.txt"])
def test_the_covariance_leaves_out_what_is_fixed_and_follows_sigma_to_its_sd(write, name):
    path = write(**RUN | {"ESTIMATION": f"FILE={name} {RUN['ESTIMATION']}"})
    path.with_name(name).write_text(step(1) + step(2))
    path.with_suffix(".cov").write_text(covariance(1).replace("E-02", "E+02") + covariance(2))
    uncertainty = read_project(path).uncertainty
    names, *rows = (line.split("\t") for line in uncertainty.matrix.lines)
    expected = np.diag([0.01, 4e-4, 1e-4, 9e-4, 1e-4 / 0.4**2])
    expected[0, 4] = expected[4, 0] = 2e-4 / 0.4
    assert uncertainty.method == "Covariance matrix"
    assert names == ["theta.CL", "eta.CL", "eta.CL:eta.V", "eta.V", "eps1.sd"]
    assert np.array(rows, dtype=float) == pytest.approx(expected)


def test_the_covariance_of_an_earlier_step_is_not_used(write):
    path = write(**RUN)
    path.with_suffix(".ext").write_text(step(1) + step(2))
    path.with_suffix(".cov").write_text(covariance(1))
    project = read_project(path)
    assert project.uncertainty.method == "None"
    assert "no matrix for these estimates" in project.about


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"THETA": "1 20 FIX"}, "does not allow"),
        ({"THETA": "1 10 3"}, "no value for THETA3"),
        ({"OMEGA": ".1 .1"}, r"has OMEGA\(2,1\)"),
    ],
)
def test_estimates_of_another_control_stream_are_refused(write, changes, cause):
    path = write(**RUN | changes)
    path.with_suffix(".ext").write_text(step(1) + step(2))
    with pytest.raises(etascope.EtascopeError, match=cause):
        etascope.read_nonmem(path)


def test_pred_is_taken_from_a_table_of_all_rows_whose_header_comes_again(write):
    path = write(TABLE="ID FIRSTONLY FILE=first\n$TABLE ID TIME FILE=sdtab1")
    rows = [("1.0000E+00", [time, value]) for time, value in zip([0, *TIMES], [10, *BOLUS], strict=True)]
    header = ["ID", "TIME", "PRED"]
    path.with_name("first").write_text(listing(1, header, rows[:1]))
    path.with_name("SDTAB1").write_text(listing(1, header, rows[:2]) + listing(1, header, rows[2:]))
    assert etascope.read_nonmem(path).compare().difference == pytest.approx(0, abs=1e-6)
