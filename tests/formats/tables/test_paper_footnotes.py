"""Footnotes, and whole tables in the styles of journals, against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest

from etascope.formats.tables.paper.estimates import ROOT_CV
from etascope.formats.tables.paper.reading import read_paper
from etascope.formats.tables.paper.roles import LEAVE_OUT
from etascope.formats.tables.paper.rows import read_pasted
from etascope.language.meaning.covariate_units import stated_unit
from formats import journal_tables as tables
from formats.tables.test_paper import TIMES, built, curve, errors, read, two_compartments

TERMS = "CL, clearance; CLCR, creatinine clearance (mL/min); RSE, relative standard error."


def one_compartment(cl, v):
    return 100 / v * np.exp(-cl / v * TIMES)


def starting_covariates(project):
    return {row.name: float(row.value) for row in project.population.covariates}


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "rest",
    [
        f"CL = 5.62 × (CLCR/80)^0.82. {TERMS}",
        f"{TERMS} CL = 5.62 × (CLCR/80)^0.82",
        f"CL = 5.62 ×\n(CLCR/80)0.82\n{TERMS}",
        "ᵃ CL (L/h) = 5.6 x (CrCl/80 mL/min)**0.82; V = 24.3",
        "Final model: TVCL = θCL · (CLcr/80)⁰·⁸², where CLcr is in mL/min",
        "CLi (mL/min) = 93.7 × (80/CLCR)^-0.82 × exp(ηi)",
        "CL = 5.62 × (CLCR/80) 0.82",
        "CL = 5,62 × (CLCR/80)^0,82",
        "CLCR on CL\t0.82\t11\nCL = 5.62 × (CLCR/80)^0.82",
        "θCLCR\t0.82\t11\nCL = CLpop × (CLCR/80)^θCLCR and V = θV",
        "Effect of CLCR on CL\t0.82\t11\nCL = θ1 × (CLCR/80)^θ2",
    ],
)
def test_an_equation_in_a_footnote_gives_the_effect_however_it_is_written(rest, separator):
    text = (tables.CEFEPIME + rest).replace("\t", separator)
    project, model = built(text)
    np.testing.assert_allclose(curve(model, CRCL=30), one_compartment(5.62 * (30 / 80) ** 0.82, 24.3))
    assert starting_covariates(project) == {"CRCL": 80} and stated_unit(model, "CRCL") == "mL/min"
    assert errors(project).items() >= {"lCL": 6.1, "eta.CL": 12.5}.items()
    assert [each.key for each in read(text).questions] == ["rse"]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "note",
    [
        "CL = 6.1 × (CLCR/80)^0.82",
        "CL (mL/min) = 5.62 × (CLCR/80)^0.82",
        "CL = 5.62 × (CLCR/80)^θ9",
        "CL = 5.62 × (CLCR/80)^0.82 + θ7",
        "CL = 5.62 × (CLCR/80)^0.82 if CLCR < 120",
        "CL = 5.62 × 0.99AGE",
        "V = 24.3 × WT",
        "V = CL × (WT/70)",
        "The exponent was fixed to 0.75",
        "Allometric scaling of CL and V with exponents 0.75 and 1",
        "Absorption was delayed by food",
        "30% lower in women",
        "CL, clearance, which is lower in women",
        "However, clearance doubled in smokers",
        "Values are the median (RSE) for a 70 kg patient",
        "Clearance was allometrically scaled to 70 kg",
        "CL and V were allometrically scaled to 70 kg with exponents of 0.6 and 1",
        "The typical patient weighs 70 kg",
    ],
)
def test_a_statement_that_is_not_used_stops_the_table_until_it_is_left_out(note, separator):
    table = tables.CEFEPIME.replace("\t", separator)
    for footnote in (note, f"{note}. {TERMS}", f"{TERMS} {note}"):
        rows = read_pasted(table + footnote).rows
        reading = read_paper(rows, {})
        assert sum(bool(each.fault) for each in reading.rows) == 1, footnote
        kept = [
            replace(row, role=LEAVE_OUT * bool(each.fault))
            for row, each in zip(rows, reading.rows, strict=True)
        ]
        assert read_paper(kept, {}).model == read(table).model


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Parameter", "Table 2. Estimates for 70 kg\nParameter"),
        ("Estimate", "Estimate (per 70 kg)"),
        ("CL (L/h)", "Fixed effects (scaled by weight)\nCL (L/h)"),
        ("CL (L/h)", "CL, clearance, allometrically scaled (L/h)"),
        ("Proportional", "CLCR on CL\t0.7\t9\nCL = 5.62 × (CLCR/80)^0.82\nProportional"),
        ("Proportional", "CLCR on CL (CLCR/100)\t0.82\t9\nCL = 5.62 × (CLCR/80)^0.82\nProportional"),
        ("V (L)\t24.3\t8.4", "V (L/70 kg)\t24.3\t8.4\nV = 24.3 × (WT/60)"),
        ("Proportional", "Age > 65 on CL\t0.8\t9\nProportional"),
        ("Proportional", "TM50 of PMA (weeks)\t45\t9\nProportional"),
    ],
)
def test_titles_headings_and_rows_that_say_more_or_disagree_stop_the_table(old, new):
    reading = read(tables.CEFEPIME.replace(old, new, 1))
    assert reading.problems and "leaves this open" not in reading.problems[0]


@pytest.mark.parametrize(
    "note",
    [
        TERMS,
        "Abbreviations: CI, confidence interval; V1, central volume; ω2, variance; LL, lower limit",
        "CL = clearance; V = volume of distribution; RSE = relative standard error.",
        "RSE = SE/estimate × 100. 95% CI, 2.5th to 97.5th percentile of 1000 bootstrap runs",
        "eGFR, estimated glomerular filtration rate (mL/min/1.73 m2)",
        "Values are presented as estimate (RSE).",
    ],
)
def test_abbreviations_stop_nothing(note):
    assert not read(tables.CEFEPIME + note).problems


@pytest.mark.parametrize(
    ("note", "answer", "value", "unit"),
    [("", "80 mL/min", 80, "mL/min"), ("", "4.8 L/h", 4.8, "L/h"), (TERMS, "4.8 L/h", 80, "mL/min")],
)
def test_a_reference_may_be_typed_with_its_unit(note, answer, value, unit):
    text = f"{tables.CEFEPIME}Exponent of CLCR on CL\t0.82\t9\n{note}"
    project, model = built(text, **{"reference CRCL": answer})
    assert starting_covariates(project) == {"CRCL": value} and stated_unit(model, "CRCL") == unit
    assert "cannot be converted" in read(text, **{"reference CRCL": "80 kg"}).problems[0]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "row",
    [
        "ω²CL\t0.09\t12.5 [8]",
        "ω²CL\t0.09 [8]\t12.5",
        "ω²CL\t0.09\t12.5 [shrinkage]",
        "ω²CL\t0.09\t12.5 (8% shrinkage)",
        "IIV, variance [shrinkage %]\nCL\t0.09 [8]\t12.5",
        "IIV, variance (shrinkage)\nCL\t0.09 (8)\t12.5",
    ],
)
def test_shrinkage_in_brackets_is_no_precision(row, separator):
    text = f"Parameter\tEstimate\tRSE %\nCL (L/h)\t5\t4\nV (L)\t40\t3\n{row}".replace("\t", separator)
    reading = read(text)
    assert not reading.problems and not reading.questions
    assert reading.model.variances["CL", ""].rse == pytest.approx(12.5)
    assert read_pasted(text).unused_columns == ("shrinkage in brackets",)


@pytest.mark.parametrize(
    ("note", "covariates", "factor"),
    [
        ("CL = 5.62 × 0.8^SEX, where SEX = 1 for women and 0 for men", {"SEX": 1}, 0.8),
        ("CL = 5.62 × (1 - 0.002 × CRP)", {"CRP": 50}, 0.9),
        ("CL = 5.62 × e^(−0.01 × (AGE − 50))", {"AGE": 70}, math.exp(-0.2)),
        ("CL = 5.62 × (eGFR/90 mL/min/1.73 m2)^0.5", {"EGFR": 22.5}, 0.5),
        ("CL = 5.62 × (80/SCR)^0.5; SCR, serum creatinine (µmol/L)", {"SCR": 320}, 0.5),
        ("Female on CL (% decrease)\t-25\t10", {"FEMALE": 1}, 0.75),
    ],
)
def test_the_forms_of_effects(note, covariates, factor):
    _, model = built(tables.CEFEPIME + note)
    np.testing.assert_allclose(curve(model, **covariates), one_compartment(5.62 * factor, 24.3))


def test_an_oral_model_whose_thetas_are_in_the_rows_names():
    _, model = built(tables.ORAL)
    expected = two_compartments(TIMES - 0.25, 18.2 * (1 - 0.008 * 18), 112 * 60 / 75 * 0.82, 9.4, 240, 1.35)
    np.testing.assert_allclose(curve(model, AGE=70, WT=60, FEMALE=1), expected, rtol=1e-6)


def test_an_antibody_with_effects_in_percent():
    project, model = built(tables.ANTIBODY)
    cl = 0.215 * (60 / 80) ** 0.61 * (30 / 40) ** -0.92 * 1.235
    found = curve(model, WT=60, ALB=30, ADA_POSITIVE=1, MALE=1, ASIAN_RACE=1)
    np.testing.assert_allclose(found, two_compartments(TIMES, cl, 3.12 * 1.12 * 0.91, 0.54, 2.45), rtol=1e-6)
    assert (model.unit("time"), stated_unit(model, "ALB")) == ("day", "g/L")
    assert starting_covariates(project).items() >= {"WT": 80, "ALB": 40}.items()


@pytest.mark.parametrize("has_equations", [True, False])
def test_children_with_allometry_and_maturation(has_equations):
    text = tables.CHILDREN if has_equations else tables.CHILDREN.partition("CL = ")[0]
    project, model = built(text, **({} if has_equations else {"cv": ROOT_CV, "maturation": "PMA"}))
    cl = 5.9 * (3.5 / 70) ** 0.75 * 40**3.1 / (46.3**3.1 + 40**3.1)
    np.testing.assert_allclose(curve(model, WT=3.5, PMA=40), one_compartment(cl, 41 * 3.5 / 70), rtol=1e-6)
    assert stated_unit(model, "PMA") == "weeks" and errors(project)["CL.tm50"] == 5.1
    adult = curve(model, **starting_covariates(project))
    np.testing.assert_allclose(adult, one_compartment(5.9, 41), rtol=1e-4)


def test_monolix_with_betas_and_no_units():
    assert "The values are in" in read(tables.MONOLIX).problems[0]
    text = tables.MONOLIX.replace("Standard Deviation of the Random Effects\n", "")
    _, model = built(text, units="mg, L and hours")
    cl, v = 2.75 * (50 / 70) ** 0.71 * math.exp(-0.22), 31.5 * (50 / 70) ** 0.94
    np.testing.assert_allclose(
        curve(model, WT=50, FEMALE=1), two_compartments(TIMES, cl, v, 0, 1, 1.21), rtol=1e-6
    )
    assert model.variance("eta.CL") == pytest.approx(0.29**2)


def test_rate_constants_stay_the_parameters():
    _, model = built(tables.RATE_CONSTANTS)
    ke, q = 0.31 * 0.5**0.9, 1.1 * 14.2
    np.testing.assert_allclose(
        curve(model, CRCL=3), two_compartments(TIMES, ke * 14.2, 14.2, q, q / 0.8), rtol=1e-6
    )
    assert {name: model.variance(name) for name in model.effects} == {"eta.V": 0.08, "eta.ke": 0.12}
    assert stated_unit(model, "CRCL") == "L/h"
    assert "gives ke already" in read(tables.RATE_CONSTANTS + "CL (L/h)\t4.4\t0.3").problems[0]


def test_a_pdf_with_empty_cells_and_sentences():
    _, model = built(tables.WITH_EMPTY_CELLS, cv=ROOT_CV)
    expected = two_compartments(TIMES, 11.3 * (40 / 95) ** 0.64, 17.9 * 0.7 * 90 / 70, 14.8, 12.6 * 90 / 70)
    np.testing.assert_allclose(curve(model, CRCL=40, FEMALE=1, WT=90), expected, rtol=1e-6)
    assert list(model.effects) == ["eta.CL", "eta.V"]
