"""A model from a printed table of parameters, against closed forms."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from etascope import EtascopeError, simulate
from etascope.analyses.registry import check
from etascope.dosing.events import build_events
from etascope.formats.tables.paper.estimates import EXACT_CV, ROOT_CV, SD, VARIANCE
from etascope.formats.tables.paper.project import paper_project
from etascope.formats.tables.paper.reading import read_paper
from etascope.formats.tables.paper.roles import LEAVE_OUT
from etascope.formats.tables.paper.rows import read_pasted
from etascope.language.meaning.parameters import describe_parameters
from formats import paper_tables as tables

TIMES = np.array([0.5, 1, 3, 8, 24])
PLAIN = "CL 5 L/h\nV 40 L\n"


def read(text, **answers):
    return read_paper(read_pasted(text).rows, answers)


def built(text, **answers):
    project = paper_project(read(text, **answers))
    assert not check(project).problems
    return project, check(project).model


def curve(model, times=TIMES, **covariates):
    """The typical concentrations after 100 mg."""
    events = build_events({"TIME": np.array([0, *times]), "AMT": np.array([100.0, *np.zeros(len(times))])})
    return simulate(model, events, values=covariates, typical=True)["cp"][0]


def two_compartments(times, cl, v, q, vp, ka=0.0):
    rates = np.array([[-ka, 0, 0], [ka, -(cl + q) / v, q / vp], [0, q / v, -q / vp]])
    return [(expm(rates * time) @ ([100, 0, 0] if ka else [0, 100, 0]))[1] / v for time in times]


def errors(project):
    return {row.name: float(row.value.rstrip("%")) for row in project.uncertainty.errors}


def values(model):
    return {name: view.value for name, view in describe_parameters(model).items()}


def test_a_table_from_word_in_advan4_names():
    project, model = built(tables.FROM_WORD)
    expected = two_compartments(TIMES - 0.3, 12.4 * (90 / 65) ** 0.68, 86 * 0.8, 7.5, 1210, 1.1)
    np.testing.assert_allclose(curve(model, WT=90, FEMALE=1), expected, rtol=1e-6)
    assert (model.variance("eta.CL"), model.variance("eta.V")) == (0.09, 0.16)
    assert model.correlation("eta.CL", "eta.V") == pytest.approx(0.06 / (0.3 * 0.4))
    assert (values(model)["prop.sd"], values(model)["add.sd"]) == (0.2, 0.025)
    assert errors(project).items() >= {"lCL": 5.1, "eta.CL": 18, "prop.sd": 6, "CL.WT": 15}.items()
    assert "lTlag" not in errors(project) and project.view.output_unit == "ng/mL"
    assert {row.name: row.value for row in project.population.covariates} == {"WT": "65", "FEMALE": "0"}
    assert read_pasted(tables.FROM_WORD).unused_columns == (
        "shrinkage",
        "bootstrap median",
        "bootstrap 95% ci",
    )


def test_a_table_from_a_pdf_whose_empty_cells_left_no_trace():
    _, model = built(tables.FROM_PDF)
    expected = two_compartments(TIMES, 4.5 * 0.5**0.8, 0.5 * 50, 6.5, 38.4)
    np.testing.assert_allclose(curve(model, WT=50, CRCL=60), expected, rtol=1e-6)
    assert list(model.effects) == ["eta.CL", "eta.V"]  # Q's bootstrap median is no variability.
    assert model.variance("eta.V") == pytest.approx(math.log(1 + 0.816**2))


def test_saturable_elimination_in_days_with_decimal_commas():
    project, model = built(tables.WITH_DECIMAL_COMMAS)
    assert model.unit("time") == "day" and model.effects["occ.ka"].level == "OCC"
    infusion = {"TIME": np.array([0, 200.0]), "AMT": np.array([250 * 300.0, 0]), "RATE": np.array([250.0, 0])}
    steady = simulate(model, build_events(infusion), values={"WT": 70, "OCC": 1}, typical=True)["cp"][0, 0]
    assert steady == pytest.approx(2.41 * 250 / (325 - 250), rel=1e-4)
    assert model.variance("eta.Km") == pytest.approx(0.63**2)
    assert errors(project)["lVmax"] == pytest.approx(100 * 25 / 1.96 / 325, rel=1e-3)


def test_equations_say_what_numbered_rows_are():
    project, model = built(tables.WITH_EQUATIONS)
    cl, v = 14.6 * (50 / 83) ** 0.62 * (1 - 0.005 * 25) * 0.7, 10.8 * (80 / 70) ** 0.99
    found = curve(model, CRCL=50, AGE=60, DIAL=1, WT=80)
    np.testing.assert_allclose(found, 100 / v * np.exp(-cl / v * TIMES), rtol=1e-6)
    assert errors(project)["eta.CL"] == 20 and model.correlation("eta.CL", "eta.V") == 0.4


def test_monolix_gives_sds_and_leaves_open_how_its_errors_add():
    assert "residual errors add" in read(tables.FROM_MONOLIX).problems[0]
    _, model = built(tables.FROM_MONOLIX, combined="as SDs")
    ke = 2.8 / 32
    np.testing.assert_allclose(
        curve(model), 100 / 32 * 1.5 / (1.5 - ke) * (np.exp(-ke * TIMES) - np.exp(-1.5 * TIMES))
    )
    assert model.variance("eta.CL") == 0.09 and "combined1" in model.text


@pytest.mark.parametrize(
    ("row", "key", "answers"),
    [
        ("IIV CL 0.09", "variability", {VARIANCE: 0.09, SD: 0.0081}),
        ("ωCL 0.09", "variability", {VARIANCE: 0.09, SD: 0.0081}),
        ("IIV CL 80%", "cv", {EXACT_CV: math.log(1.64), ROOT_CV: 0.64}),
        ("BSV on CL 80", "cv", {EXACT_CV: math.log(1.64), ROOT_CV: 0.64}),
    ],
)
def test_variability_that_could_be_meant_in_two_ways_is_asked_about(row, key, answers):
    assert read(PLAIN + row).rows[-1].is_waiting
    with pytest.raises(EtascopeError, match="leaves this open"):
        paper_project(read(PLAIN + row))
    for answer, variance in answers.items():
        assert read(PLAIN + row, **{key: answer}).model.variances["CL", ""].value == pytest.approx(variance)


def test_a_covariate_without_a_form_or_a_reference_is_asked_about():
    text = PLAIN + "Effect of age on CL -0.01"
    assert [each.answer for each in read(text).questions] == ["", ""]
    _, model = built(text, **{"AGE on CL": "exp(θ × (AGE − ref))", "reference AGE": "45"})
    np.testing.assert_allclose(curve(model, AGE=65), 2.5 * np.exp(-5 * math.exp(-0.2) / 40 * TIMES))


@pytest.mark.parametrize(
    "row",
    [
        "Hill 3.4",
        "CLrenal 1.2 L/h",
        "CL in dialysis 1.2 L/h",
        "Vp of the metabolite 30 L",
        "Proportional error, metabolite 20%",
        "CL 6 L/h",
        "ka 1.2",
        "ka 1.2 L",
        "F 1.4",
        "Slope of CRCL on CL 0.04 L/h",
        "IIV Q 30%",
        "CL = 5 + θ2 × CRCL",
        "The model was fitted with FOCE",
    ],
)
def test_a_row_that_cannot_be_used_stops_the_table_until_it_is_left_out(row):
    *rows, last = read_pasted(PLAIN + row).rows
    marked = read_paper([*rows, last], {})
    assert marked.rows[-1].fault and marked.problems[0].startswith("Row 3")
    assert read_paper([*rows, replace(last, role=LEAVE_OUT)], {}).model == read(PLAIN).model


def test_every_role_that_is_offered_is_read_as_that_role():
    *rows, odd = read_pasted(PLAIN + "ka 1 1/h\nX1 0.5").rows
    units = {
        "CL": "L/h",
        "Q": "L/h",
        "Q2": "L/h",
        "ka": "1/h",
        "Vmax": "mg/h",
        "Km": "mg/L",
        "Vc": "L",
        "Vp": "L",
    }
    units |= {"Vp2": "L", "Tlag": "h", "Tk0": "h", "MTT": "h", "Additive error": "mg/L"}
    units |= dict.fromkeys(("ke", "k12", "k21"), "1/h")
    for role in read_paper(rows, {}).roles:
        others = rows if " of " in role or " on " in role else []
        reading = read_paper([*others, replace(odd, role=role, unit=units.get(role, ""))], {})
        assert not reading.rows[-1].fault, role


@pytest.mark.parametrize(
    "text",
    [
        "Parameter Value Unit Variance RSE%\nCL 5 L/h - 4\nV 1200 L 0.2 8\nExponent on CL (WT/60) 0.7 - - 6",
        "Parameter\nEstimate\nRSE (%)\nCL [L/h]\n5\n4\nV [L]\n1200\n8\nCLWT, power (WT/60)\n0.7\nω²V\n0.2",
        "Parameter\tEstimate\tVariance\nCL = 5 L/h × (WT/60)^0.7\t\t\nV (L)\t1 200 ± 96\t0.2",
        "Estimate (RSE) Variance (RSE) 95% CI\nCL (L/h) 5 (4) 4.6, 5.4\nV (L) 1200 (8) 0.2 (9) 1000, 1400\n"
        "Exponent on CL (WT/60) 0.7 (7) 0.6 - 0.8",
        "CL 5 L/h x (WT/60)^0.7\nV = 1200 L (8%)\nVariance V 0.2",
    ],
)
def test_the_layout_does_not_matter(text):
    project, model = built(text)
    np.testing.assert_allclose(curve(model, WT=30), 100 / 1200 * np.exp(-5 * 0.5**0.7 / 1200 * TIMES))
    assert list(model.effects) == ["eta.V"] and model.variance("eta.V") == 0.2 and errors(project)["lV"] == 8


def test_numbers_that_do_not_fit_the_headings_are_not_guessed_at():
    assert "which number is which" in read("Parameter Estimate RSE\nCL (L/h) 5 10 30\nV (L) 40 8").problems[0]


def test_a_missing_parameter_and_impossible_correlations_are_named():
    assert "Add a row for Vp" in read(PLAIN + "Q 3 L/h").problems[0]
    spreads = "ka 1 1/h\nω²CL 0.1\nω²V 0.1\nω²ka 0.1\nCorr CL-V 0.9\nCorr CL-ka 0.9\nCorr V-ka -0.9"
    assert "cannot all hold" in read(PLAIN + spreads).problems[0]


@pytest.mark.parametrize(
    ("volumes", "flows"),
    [("V1 V2 V3", "Q2 Q3"), ("V2 V3 V4", "Q3 Q4"), ("Vc Vp1 Vp2", "Q1 Q2"), ("V Vp Vp2", "Q Q2")],
)
def test_names_units_order_and_separators_do_not_matter(volumes, flows):
    draw = random.Random(volumes)
    flow_units = {"L/h": 1, "mL/min": 0.06, "L/day": 1 / 24, "l h−1": 1, "L·hr⁻¹": 1, "mL/h": 0.001}
    named = {"V": 10, "Vp": 20, "Vp2": 80, "CL": 6, "Q": 3, "Q2": 1.2, "ka": 0.6}
    units = [{"L": 1, "mL": 0.001, "liters": 1}] * 3 + [flow_units] * 3 + [{"h⁻¹": 1, "/h": 1, "min-1": 60}]
    for _ in range(10):
        layout = draw.choice(
            ["{0}\t{2}\t{1}", "{0} ({2}) {1}", "{0}, {2} {1}", "{0} = {1} {2}", "{0}\t{1}\t{2}"]
        )
        lines = []
        for name, value, options in zip(
            f"{volumes} CL {flows} ka".split(), named.values(), units, strict=True
        ):
            unit = draw.choice(list(options))
            lines.append(layout.format(name, f"{value / options[unit]:.10g}", unit))
        draw.shuffle(lines)
        found = read("\n".join(lines))
        assert {name: each.value for name, each in found.model.values.items()} == pytest.approx(named), lines


def test_any_text_is_read_or_marked():
    draw = random.Random(1)
    words = " ".join(each for name, each in vars(tables).items() if name.isupper()).split(" ")
    for _ in range(60):
        text = " ".join(draw.choices(words, k=25))
        reading = read(text)
        assert len(reading.rows) == len(read_pasted(text).rows)
        assert all(each.text for each in reading.rows), text
