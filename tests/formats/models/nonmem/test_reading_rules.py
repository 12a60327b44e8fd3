"""NONMEM's own rules for code and data, against closed forms."""

import subprocess
import sys

import numpy as np
import pytest

import etascope
from etascope.formats.project_file import read_project
from etascope.project.checks import study_of
from etascope.project.study import SubjectSample
from formats.models.nonmem.small_run import BOLUS, DATA, RECORDS, TIMES, predicted

INDUCED = "CL=2+.2*TIME\nV=10\nS1=V"


def test_time_in_pk_is_that_of_the_row_that_ends_each_step(write):
    path = write(PK=INDUCED)
    expected = 10 * np.exp(-np.cumsum((0.2 + 0.02 * TIMES) * np.diff(TIMES, prepend=0)))
    assert predicted(path)[0] == pytest.approx(expected)
    run = etascope.read_nonmem(path)
    events = run.adapt(etascope.read_events(path.parent / "data.csv"))
    assert etascope.simulate(run.model, events, typical=True)["PRED"][0] == pytest.approx(expected)


def test_in_a_project_time_steps_in_the_data_set_and_runs_on_in_a_curve(write):
    path = write(PK=INDUCED)
    study = study_of(read_project(path))
    smooth, stepped = 10 * np.exp(-0.2 * TIMES - 0.01 * TIMES**2), predicted(path)[0]
    assert study.sampled(study.reference, SubjectSample(1))["PRED"][0] == pytest.approx(stepped)
    table = etascope.read_events(path.parent / "data.csv")
    assert study.simulate(table, study.reference, SubjectSample(1))["PRED"][0] == pytest.approx(stepped)
    assert study.run(study.reference, TIMES, SubjectSample(1))["PRED"][0] == pytest.approx(smooth, rel=1e-4)
    assert f"by up to {(smooth - stepped).max() / stepped.max():.2g} of" in study.project.about


def test_time_in_des_stands_still_between_rows_while_t_runs(write):
    path = write(SUBROUTINES="ADVAN6 TOL 6", MODEL="COMP=(CENTRAL)", DES="DADT(1)=TIME-T")
    expected = (100 + np.cumsum(np.diff(TIMES, prepend=0) ** 2 / 2)) / 10
    assert predicted(path)[0] == pytest.approx(expected, rel=1e-5)


def test_bioavailability_reads_the_time_of_its_dose(write):
    path = write("1,0,100,.,1\n1,2,100,.,1\n1,4,.,1,1\n", PK=RECORDS["PK"] + "\nF1=1\nIF(TIME.GT.1) F1=.5")
    assert predicted(path)[0] == pytest.approx([10 * np.exp(-0.8) + 5 * np.exp(-0.4)])


def test_an_id_that_comes_back_is_a_new_subject_whose_code_reads_the_old_id(write):
    data = "".join(f"{name},0,100,.,1\n{name},1,.,1,1\n" for name in (1, 2, 1))
    path = write(data, PK="CL=2*ID\nV=10\nS1=V")
    assert predicted(path)[:, 0] == pytest.approx(10 * np.exp([-0.2, -0.4, -0.2]))
    assert etascope.read_nonmem(path).events.ids == ("1", "2", "3")


def test_a_test_and_its_opposite_leave_no_row_unassigned(write):
    code = "IF(A(1).GT.50) OUT=10\nIF(A(1).LE.50) OUT=.2*A(1)\nDADT(1)=-OUT"
    path = write(SUBROUTINES="ADVAN13", MODEL="COMP=(CENTRAL)", DES=code)
    assert predicted(path)[0] == pytest.approx([9, 6, 5 * np.exp(-0.8)], rel=1e-4)


def test_without_data_a_covariate_that_meets_no_branch_gives_no_number(write):
    path = write(DATA="elsewhere.csv", PK="IF(WT.EQ.70) CL=2\nIF(WT.EQ.80) CL=3\nV=10\nS1=V")
    model, events = etascope.read_model(path), etascope.read_events(path.parent / "data.csv")
    assert etascope.simulate(model, events)["PRED"][0] == pytest.approx(BOLUS)
    with pytest.warns(etascope.UnsolvedWarning):
        assert np.isnan(etascope.simulate(model, events, values={"WT": 75})["PRED"]).all()


def test_a_compartment_that_takes_no_doses_is_not_the_default(write):
    model = "COMP=(EFFECT NODOSE) COMP=(CENTRAL)"
    path = write(SUBROUTINES="ADVAN7", MODEL=model, PK="K20=.2\nK10=1\nS2=10")
    assert predicted(path)[0] == pytest.approx(BOLUS)


def test_a_random_variable_that_no_branch_assigns_is_zero(write):
    path = write(PK=RECORDS["PK"] + "\nALAG1=2", ERROR="IF(F.GT.0) IPRED=LOG(F)\nY=IPRED+EPS(1)")
    assert predicted(path)[0] == pytest.approx([0, *np.log(BOLUS[1:]) + 0.4])


@pytest.mark.parametrize(("rate", "code"), [(25, ""), (-1, "R1=25")])
def test_bioavailability_shortens_an_infusion_of_a_given_rate(write, rate, code):
    data = f"1,0,100,.,{rate}\n1,1,.,1\n1,4,.,1\n"
    path = write(data, INPUT="ID TIME AMT DV RATE", PK=f"{RECORDS['PK']}\nF1=.5\n{code}")
    expected = 12.5 * (1 - np.exp([-0.2, -0.4])) * [1, np.exp(-0.4)]
    assert predicted(path)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "changes",
    [
        {"THETA": "(-INF,2.D0,INF) (10 FIX) (0,1,1000000)x2 NOABORT NUMBERPOINTS=3"},
        {"THETA": "(0, 2 ,5) FIXED\n$THETA (0 1E1,)"},
        {"THETA": "VOL=10 FIX CLEAR=(0,2)", "PK": "CL=THETA(CLEAR)\nV=THETA(VOL)\nS1=V"},
        {"DATA": "'data.csv' IGN=I NULL=."},
    ],
)
def test_other_spellings_give_the_same_predictions(write, changes):
    assert predicted(write(**changes))[0] == pytest.approx(BOLUS)


@pytest.mark.parametrize(
    ("weight", "sd"),
    [
        ("THETA(3)*IPRED", 0.2 * BOLUS),
        ("SQRT(THETA(3)**2*IPRED**2+THETA(4)**2)", np.hypot(0.2 * BOLUS, 0.5)),
        ("THETA(3)*IPRED+THETA(4)", np.abs(0.5 - 0.2 * BOLUS)),
    ],
)
def test_with_sigma_fixed_at_one_w_is_the_sd_whatever_its_sign(write, weight, sd):
    code = f"IPRED=F\nW={weight}\nIWRES=(DV-IPRED)/W\nY=IPRED+W*EPS(1)"
    run = etascope.read_nonmem(write(ERROR=code, THETA="2 10 -.2 .5", OMEGA="0 FIX", SIGMA="1 FIX"))
    assert etascope.simulate(run.model, run.events, n=20_000)["DV"].std(axis=0) == pytest.approx(sd, rel=0.02)


def test_without_data_the_outputs_are_the_compartments_that_the_code_names(write):
    code = "Q=0\nIF(CMT.EQ.2) Q=1\nIF(CMT.EQ.3) Q=2\nY=Q*(F+EPS(1))"
    path = write(
        "ID,TIME,AMT,DV,CMT\n1,0,100,.,1\n1,1,.,1,2\n1,1,.,1,3\n",
        INPUT="ID TIME AMT DV CMT",
        DATA="elsewhere.csv",
        SUBROUTINES="ADVAN7",
        MODEL="NCOMP=3",
        PK="K12=.3\nK13=.1\nS2=3",
        ERROR=code,
    )
    run = etascope.read_nonmem(path)
    events = run.adapt(etascope.read_events(path.parent / "data.csv"))
    assert len(run.model.outputs) == 2
    assert etascope.simulate(run.model, events)["PRED"][0] == pytest.approx(
        np.array([25, 50]) * (1 - np.exp(-0.4))
    )


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({}, "conc.central"),
        ({"INPUT": "ID TIME AMT CP=DV WT"}, "CP"),
        ({"PK": "CL=2\nV=10"}, "amount.central"),
        ({"ERROR": "Y=LOG(F)+EPS(1)"}, "log.conc.central"),
        ({"ERROR": "CONC=A(1)/V\nY=CONC+EPS(1)"}, "CONC"),
    ],
)
def test_the_output_is_named_for_what_it_is(write, changes, name):
    assert [each.name for each in etascope.read_model(write(DATA, **changes)).outputs] == [name]


def test_importing_etascope_leaves_the_translator_unloaded():
    code = "import sys, etascope.formats.project_file; print(*sorted(sys.modules))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert [name for name in loaded.split() if "formats.models.nonmem." in name] == [
        "etascope.formats.models.nonmem.format",
        "etascope.formats.models.nonmem.stream",
    ]
