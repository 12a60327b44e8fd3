"""Printed equations of any shape, against numpy."""

import numpy as np
import pytest
from numpy import exp, log

from etascope.expressions.graph import Formula
from etascope.language.meaning.covariate_units import stated_unit
from etascope.language.meaning.parameters import describe_effects, describe_parameters, set_parameter
from etascope.language.reading.reader import parse_model
from formats.tables.test_paper import TIMES, built, curve, errors, read, two_compartments
from formats.tables.test_paper_footnotes import one_compartment, starting_covariates

HEAD = "Parameter\tEstimate\tRSE %\nV (L)\t40\t3\nIIV CL (variance)\t0.09\t12\n"
CL = "CL (L/h)\t5\t4\n"
NEONATES = """Parameter\tEstimate\tRSE %
CL a (l h-1)\t0.089\t1
θCL,BW\t0.75\tfixed
θCL,GA\t1.87\t3
θCL,PNA\t0.054\t6
Vc b (l)\t0.908\t2
θVc,GA\t−0.922\t8
Q c (l h-1)\t0.157\t7
Vp c (l)\t0.560\t4
IIV CL (variance)\t0.08\t3
a CL = 0.089 × (BW/2.17)^{} × (1 + {} × (GA − 34)/34) × (1 + {} × (PNA − 1))
b Vc = 0.908 × (BW/2.17) × (1 {} × (GA − 34)/34)
c Q = 0.157 × (BW/2.17)^0.75; Vp = 0.560 × (BW/2.17)
BW, body weight (kg); GA, gestational age (weeks); PNA, postnatal age (days); RSE, relative standard error.
"""
SUBJECTS = [
    {"WT": 3.5, "CRCL": 20, "AGE": 1, "PMA": 30, "SCR": 0.4, "FEMALE": 0},
    {"WT": 60, "CRCL": 120, "AGE": 65, "PMA": 45, "SCR": 1.1, "FEMALE": 1},
    {"WT": 95, "CRCL": 160, "AGE": 80, "PMA": 300, "SCR": 3, "FEMALE": 0},
]
STARTS = {"reference CRCL": "80", "reference AGE": "50", "reference PMA": "40", "reference WT": "70"}
STARTS |= {"reference SCR": "1"}
SHAPES = [
    (
        f"{CL}CL = 5 + 0.001 × (AGE − 40)² + AGE²/80²",
        lambda s: 5 + (s["AGE"] - 40) ** 2 / 1e3 + s["AGE"] ** 2 / 6400,
    ),
    ("a (L/h)\t1.2\t7\nb\t0.05\t9\nCL = a + b × CLCR", lambda s: 1.2 + 0.05 * s["CRCL"]),
    ("θ1\t20\t7\nθ2\t0.8\t9\nCL (mL/min) = θ1 + θ2 CLCR", lambda s: (20 + 0.8 * s["CRCL"]) * 0.06),
    (
        "θ1 (mL/min)\t20\t7\nθ2 (L/h)\t3\t9\nCL (L/h) = θ1 + θ2 × CLCR/100",
        lambda s: 1.2 + 3 * s["CRCL"] / 100,
    ),
    (f"{CL}θ2\t0.7\t9\nCL = 5 × (min(CLCR, 120)/100)^θ2", lambda s: 5 * (min(s["CRCL"], 120) / 100) ** 0.7),
    (
        f"{CL}θ2\t0.7\t9\nCL = 5 × (CLCR/120)^θ2 if CLCR < 120; CL = 5 if CLCR ≥ 120",
        lambda s: 5 * min(s["CRCL"] / 120, 1) ** 0.7,
    ),
    (
        f"{CL}θ2\t0.02\t9\nCL = 5 − θ2 × (AGE − 65) if AGE > 65 years, otherwise 5",
        lambda s: 5 - 0.02 * max(s["AGE"] - 65, 0),
    ),
    (f"{CL}θ2\t0.7\t9\nCL = θ1 × θ2 (if AGE > 65)", lambda s: 5 * (0.7 if s["AGE"] > 65 else 1)),
    (
        f"{CL}θAGE\t−0.1\t9\nCL = 5 (WT/70)0.75 × e^(θAGE × (AGE − 40)/10) × exp(ηCL)",
        lambda s: 5 * (s["WT"] / 70) ** 0.75 * exp(-0.01 * (s["AGE"] - 40)),
    ),
    (
        f"{CL}θ2 (mL/min)\t30\t9\nCL = 5 × (10 + CLCR)/(θ2 + CLCR) × 0.8^FEMALE",
        lambda s: 5 * (10 + s["CRCL"]) / (30 + s["CRCL"]) * 0.8 ** s["FEMALE"],
    ),
    (
        f"{CL}TM50 (days)\t280\t9\nHill\t3\t8\n"
        "CL = 5 × MF, where MF = 0.1 + 0.9 × PMA^Hill/(TM50^Hill + PMA^Hill)"
        "\nPMA, postmenstrual age (weeks)",
        lambda s: 5 * (0.1 + 0.9 * s["PMA"] ** 3 / (40**3 + s["PMA"] ** 3)),
    ),
    (
        "θ1\t0.05\t7\nθ2\t0.01\t9\nCL (L/h/kg) = θ1 + θ2 × ln(AGE)",
        lambda s: (0.05 + 0.01 * log(s["AGE"])) * s["WT"],
    ),
    (
        "θ1 (L/h/kg)\t0.05\t7\nθ2 (L/h)\t1\t9\nCL (L/h) = θ1 × WT + θ2/SCR\nFemale on CL, factor\t0.8\t5",
        lambda s: (0.05 * s["WT"] + 1 / s["SCR"]) * 0.8 ** s["FEMALE"],
    ),
    (
        f"{CL}CLCR on CL\t0.02\t9\nCL = 5 + 0.02 × CLCR - 0.5",
        lambda s: 4.5 + 0.02 * s["CRCL"],
    ),
]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(("rest", "clearance"), SHAPES)
def test_an_equation_of_any_shape_keeps_its_numbers_errors_and_random_effect(rest, clearance, separator):
    project, model = built((HEAD + rest).replace("\t", separator), **STARTS)
    for subject in SUBJECTS:
        values = {name: subject[name] for name in model.covariates}
        np.testing.assert_allclose(curve(model, **values), one_compartment(clearance(subject), 40), 1e-6)
        known = values | {name: each.value for name, each in model.parameters.items()} | {"eta.CL": 0.3}
        formula = Formula([model.variables["CL"]])
        (found,) = formula({each: np.array(float(known[each.name])) for each in formula.symbols})
        assert found == pytest.approx(clearance(subject) * exp(0.3))
    printed = [float(line.split("\t")[2]) for line in (HEAD + rest).splitlines()[1:] if "\t" in line]
    assert sorted(errors(project).values()) == sorted(printed)
    assert errors(project).keys() <= {*model.parameters, *model.effects}
    assert starting_covariates(project).keys() == model.covariates.keys()
    assert describe_effects(model)["eta.CL"].variable == "CL"


@pytest.mark.parametrize(
    "thetas", [("θCL,BW", "θCL,GA", "θCL,PNA", "+ θVc,GA"), ("0.75", "1.87", "0.054", "− 0.922")]
)
def test_neonates_whose_equations_have_names_or_numbers(thetas):
    text = NEONATES.format(*thetas)
    project, model = built(text)
    assert starting_covariates(project) == {"WT": 2.17, "GA": 34, "PNA": 1}
    assert stated_unit(model, "GA") == "weeks" and describe_parameters(model)["lCL"].title == "CL"
    assert errors(project).items() >= {"lCL": 1, "theta.CL.GA": 3, "theta.Vc.GA": 8}.items()
    shown = "CL (l h-1) = 0.089 × (WT/2.17)^0.75 × (1 + 1.87 × (GA − 34)/34) × (1 + 0.054 × (PNA − 1))"
    assert any(each.text.startswith(shown) for each in read(text).rows)
    for slope, weight, weeks, days in ((1.87, 0.9, 26, 2), (1.87, 4, 41, 20), (1.2, 1.5, 30, 5)):
        size, age = weight / 2.17, (weeks - 34) / 34
        cl = 0.089 * size**0.75 * (1 + slope * age) * (1 + 0.054 * (days - 1))
        expected = two_compartments(
            TIMES, cl, 0.908 * size * (1 - 0.922 * age), 0.157 * size**0.75, 0.56 * size
        )
        edited = parse_model(set_parameter(model, "theta.CL.GA", slope))
        np.testing.assert_allclose(curve(edited, WT=weight, GA=weeks, PNA=days), expected, 1e-6)


@pytest.mark.parametrize("name", ["ka", "Tlag", "V", "Q", "k21", "Vmax", "Km", "MTT", "NN", "D1"])
def test_any_parameter_may_have_an_equation(name):
    units = {"CL": "L/h", "V": "L", "Q": "L/h", "k21": "1/h", "ka": "1/h"}
    units |= {"Vmax": "mg/h", "Km": "mg/L"} if name in ("Vmax", "Km") else {}
    units |= (
        {"MTT": "h", "NN": ""} if name in ("MTT", "NN") else {name: "h"} if name in ("D1", "Tlag") else {}
    )
    text = "".join(f"{each} 2 {unit}\n" for each, unit in units.items())
    _, model = built(f"{text}{name} = 2 + 3 × AGE/40")
    _, plain = built(text.replace(f"{name} 2", f"{name} 8"))
    np.testing.assert_allclose(curve(model, AGE=80), curve(plain), 1e-5)


def test_an_abbreviation_that_a_footnote_defines_is_a_covariate():
    reading = read(f"{HEAD}{CL}θCL,GA\t1.87\t3\nGA, gestational age (weeks)")
    assert not any(each.fault for each in reading.rows)
    assert reading.questions[0].text == "GA multiplies CL by"


def test_a_covariate_without_a_reference_is_asked_for():
    assert "Subjects start where CRCL (mL/min) is" in read(HEAD + SHAPES[1][0]).problems[0]


def test_weight_in_an_equation_is_not_applied_again():
    _, model = built(f"{HEAD}{CL}CL = 1 + 5 × (WT/70)^0.75\nCL and V were allometrically scaled to 70 kg")
    np.testing.assert_allclose(curve(model, WT=35), one_compartment(1 + 5 * 0.5**0.75, 20), 1e-6)


@pytest.mark.parametrize(
    ("right", "part"),
    [
        ("5 × (140 − AGE) × WT/72 × SCR", "WT/72 × SCR"),
        ("5 × WT/70(1 + AGE)", "70 (1 + AGE)"),
        ("5 × WT/70^0.75", "WT/70^0.75"),
        ("5 × (1 + AGE/40)0.5", "(1 + AGE/40) 0.5"),
        ("1 + 5 × 0.8SEX", "0.8 SEX"),
        ("1 + 5 × (SCR/80)-0.5", "(SCR/80) − 0.5"),
        ("5 × log(AGE)", "log"),
        ("5 × tanh(AGE/40)", "tanh"),
        ("5 + θ7 × AGE", "θ7"),
        ("5 × (CLCR/80) if CLCR < 120", "if CLCR < 120"),
        ("5 + AGE × × 2", "× ×"),
        ("5 + AGE $ 2", "$"),
        ("5 + TIME/40", "TIME is no covariate"),
        ("5 + V/10", "V is another parameter"),
        ("6 + AGE/40", "has 5"),
        ("5 − 9 × AGE/40", "makes CL -4"),
        ("5 + BW/3 + WT/70", "both mean WT"),
        ("5 + AGE/40 if AGE < 2; CL = 5 + WT/70 if AGE > 3", "opposite conditions"),
    ],
)
def test_what_cannot_be_read_is_named(right, part):
    assert part in read(f"{HEAD}{CL}CL = {right}").problems[0]


VALUELESS = (
    "Parameter\tEstimate\tRSE %\tIIV (variance)\nCL ({})a\t\t\t0.09\nθ1\t3.43\t7\t\nθ2\t3.49\t9\t\n"
    "V (L)\t40\t3\t\na {}\n"
)


@pytest.mark.parametrize(("unit", "factor"), [("L/h", 1), ("mL/min", 0.06)])
@pytest.mark.parametrize(
    ("equation", "clearance"),
    [("θ1 + θ2 × (eGFR/80)", 3.43 + 3.49 * 60 / 80), ("θ1 × (eGFR/80)^θ2", 3.43 * (60 / 80) ** 3.49)],
)
def test_a_row_without_a_value_lends_its_unit_and_variability(unit, factor, equation, clearance):
    _, model = built(VALUELESS.format(unit, f"CL = {equation}"))
    np.testing.assert_allclose(curve(model, EGFR=60), one_compartment(clearance * factor, 40), 1e-6)
    assert model.variance("eta.CL") == 0.09


def test_numbered_thetas_say_whose_they_are():
    project, model = built(VALUELESS.format("L/h", "CL = θ1 + θ2 × (eGFR/80)"))
    assert errors(project).items() >= {"CL.theta1": 7, "CL.theta2": 9}.items()
    assert [model.parameters[f"CL.theta{n}"].label for n in (1, 2)] == ["θ1 in CL", "θ2 in CL"]


@pytest.mark.parametrize(
    ("unit", "equation"), [("L/h", "CL (mL/min) = θ1 + θ2 × eGFR/80"), ("L/h/kg", "CL = θ1 + θ2 × WT/70")]
)
def test_a_lent_unit_that_does_not_suit_the_equation_is_marked(unit, equation):
    assert [each.fault for each in read(VALUELESS.format(unit, equation)).rows if each.fault] == ["unit"]
