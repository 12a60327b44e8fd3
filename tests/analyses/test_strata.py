"""Strata under uncertainty, and what is said of populations that cannot be meant."""

import numpy as np
import pandas as pd
import pytest

from asking import dataset_of, stages
from etascope.formats.exports.dataset_file import write_dataset
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.study import SubjectSample
from support import function

MODEL = function(
    "lCL <- 0\ntV <- 10\neta.V ~ 0.01\ns <- 0.1",
    'CL <- exp(lCL) * ifelse(SEX == "female", 0.5, 1)\nV <- tV + eta.V\ncp <- central / V\n'
    "d/dt(central) <- -CL * cp\ncp ~ add(s)",
)
SEX = {"name": "SEX", "distribution": "Categorical", "value": "male 55, female 45"}
UNCERTAIN = {
    "method": "Standard errors",
    "errors": [{"name": "lCL", "value": "2%"}],
    "draws": "20",
    "new_subjects": True,
}


def project(**parts):
    return Project.model_validate(
        {
            "model": MODEL,
            "subjects": 80,
            "sampling": "10",
            "regimens": [{"doses": [{"time": "0", "amount": "100"}]}],
            "population": {"covariates": [SEX]},
            "view": {"split": "SEX"},
        }
        | parts
    )


def picture(of):
    return list(stages("profiles", of))[-1]


def test_each_stratum_has_its_own_confidence_bands():
    for curves, clearance in zip(picture(project(uncertainty=UNCERTAIN)).curves, (0.5, 1), strict=True):
        expected = 10 * np.exp(-clearance / 10 * curves.times[-1])
        for low, high in (curves.typical, curves.confidence[0]):
            assert 0.9 * expected < low[-1] < expected < high[-1] < 1.1 * expected


@pytest.mark.parametrize("values", [{}, {"SEX": "female"}])
def test_the_stratum_of_a_row_is_that_of_its_subject(tmp_path, values):
    of = project(uncertainty=UNCERTAIN, export={"draws": True})
    frame = pd.concat(dataset_of(of, SubjectSample(8, values=values)).frames())
    assert (frame.STRATUM.astype(str) == "SEX " + frame.SEX).all()
    write_dataset(dataset_of(of, SubjectSample(8, values=values)), tmp_path / "data.csv", for_nonmem=True)
    coded = pd.read_csv(tmp_path / "data.csv")
    assert (coded.STRATUM == coded.SEX).all()


def test_f_is_female():
    study = study_of(project(view={}))
    run = study.sampled(study.reference, SubjectSample(3, values={"SEX": ["F", "M", "female"]}))
    assert run["CL"][:, 0].tolist() == [0.5, 1, 0.5]


def groups(name, count):
    return {"name": name, "distribution": "Groups", "value": str(count)}


@pytest.mark.parametrize(
    ("parts", "note"),
    [
        ({"model": MODEL.replace("cp ~ add(s)", "cp ~ dbeta(s - cp, s)")}, "impossible argument"),
        (
            {"population": {"covariates": [SEX, groups("SITE", 10), groups("STUDY", 3)]}},
            "SITE is not nested in STUDY",
        ),
        (
            {
                "population": {
                    "covariates": [
                        SEX,
                        {"name": "WT", "distribution": "Normal", "value": "70", "spread": "90"},
                    ]
                }
            },
            "WT is below 0",
        ),
        (
            {
                "uncertainty": {
                    "method": "Table of draws",
                    "table": {"lines": ["lCL", *(f"-2.{k}" for k in range(30))]},
                }
            },
            "lCL lies outside the draws",
        ),
    ],
)
def test_what_cannot_be_meant_is_pointed_out(parts, note):
    assert note in " ".join(picture(project(**parts)).notes)
    assert not picture(project(subjects=80)).notes
