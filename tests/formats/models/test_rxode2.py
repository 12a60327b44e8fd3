"""The script for rxode2, as far as it can be checked without R. tests/peers/rxode2.py runs it in rxode2."""

import re

import numpy as np
import pytest

import etascope
from etascope.core.errors import ModelError
from etascope.formats.library.catalogue import shipped
from etascope.formats.models.rxode2.spelling import Names
from etascope.formats.models.rxode2_text import rxode2_text
from etascope.language.syntax.parser import END_OF_MODEL
from etascope.population.effects import Reading
from peers.rxode2_cases import CASES, function


def exported(text, **options):
    return rxode2_text(etascope.parse_model(text), **options)


def model_part(text):
    return exported(text).partition(END_OF_MODEL)[0]


@pytest.mark.filterwarnings("ignore:1 of 2 subjects")
@pytest.mark.parametrize("name", CASES)
def test_the_script_opens_in_etascope_as_the_same_model(name):
    case = CASES[name]
    # Etascope has dosenum(depot), for which rxode2 needs an input of its own.
    text = case.model.replace("dosenum(depot)", "dosenum()")
    first, second = etascope.parse_model(text), etascope.parse_model(exported(text))
    renamed = Names(first).changed
    table = case.table.assign(**{new: case.table[old] for old, new in renamed.items() if old in case.table})
    runs = [
        etascope.simulate(model, etascope.read_events(table), carry=case.carry, typical=True)
        for model in (first, second)
    ]
    np.testing.assert_allclose(runs[1]["IPRED"], runs[0]["IPRED"], rtol=1e-4)
    for variable in first.variables.keys() - {*first.parameters, *first.effects, *first.covariates}:
        found = runs[1][renamed.get(variable, variable)]
        np.testing.assert_allclose(found, runs[0][variable], rtol=1e-4, atol=1e-8, err_msg=variable)


@pytest.mark.parametrize("entry", shipped(), ids=lambda entry: entry.title)
def test_what_ships_keeps_its_values_and_its_error_lines(entry):
    text = entry.load().model
    first, second = etascope.parse_model(text), etascope.parse_model(exported(text))
    for name, parameter in first.parameters.items():
        assert (second.parameters[name].value, second.parameters[name].fixed) == (
            parameter.value,
            parameter.fixed,
        )
    for ours, theirs in zip(first.blocks, second.blocks, strict=True):
        assert (ours.names, ours.level, ours.fixed) == (theirs.names, theirs.level, theirs.fixed)
        np.testing.assert_allclose(theirs.variances, ours.variances, rtol=1e-13)
        np.testing.assert_allclose(theirs.correlations, ours.correlations, rtol=1e-13)
    assert [(each.name, each.observation) for each in second.outputs] == [
        (each.name, each.observation) for each in first.outputs
    ]


@pytest.mark.parametrize("name", CASES)
def test_nothing_is_left_that_rxode2_refuses_or_reads_differently(name):
    equations = model_part(CASES[name].model).partition("model({")[2]
    assert not re.search(r"\b(if|TRUE|FALSE|pmin|ceiling|dnorm)\b|linCmt\(|%[%/i]|[ ]- -|< -", equations)
    assigned = re.findall(r"^ *(\S+) <- (?!\1$)", equations, re.MULTILINE)
    assert len(assigned) == len(set(assigned))


def test_a_variable_that_no_branch_assigns_has_no_value_on_that_row():
    assert "y <- ifelse(1 < X, X, NaN)" in model_part("if (X > 1) y <- X")


def test_effects_keep_their_pairing_with_parameters_only_where_rxode2_allows_it():
    text = model_part(function("a <- 1; b <- 1; e ~ 1; g ~ 1; h ~ 1", "x <- exp(a + e)\ny <- exp(b + g + h)"))
    assert "exp(a + e)" in text and "exp(1 * b + 1 * g + 1 * h)" in text


def test_the_users_text_stays_text():
    text = model_part(CASES["text"].model)
    code = re.sub(r'"(\\.|[^"\\])*"|#.*', "", text)
    assert "stop" in text and "stop" not in code and all(line.isprintable() for line in text.split("\n"))


def test_the_projects_choices_reach_the_dosing_rules():
    text = function("e ~ 1 | WARD", "y <- e")
    chosen = exported(text, carry="nocb", levels={"WARD": Reading.OCCASION})
    assert 'carry = "nocb"' in chosen and 'occasions = c("WARD")' in chosen
    assert "occasions = c()" in exported(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m <- X\ny ~ dzipois(m, 0.1)", "line 2: rxode2 has no dzipois"),
        ('m <- X\ny <- m * (ARM == "Crohn\'s")', "line 2: rxode2 cannot compare ARM"),
        ("m <- X\nd/dt(a) <- transit(2, m)\ny <- d/dt(a)\nd/dt(a) <- -a", "line 2: .*transit"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_line(text, message):
    with pytest.raises(ModelError, match=message):
        exported(text)


def test_the_text_grows_in_step_with_a_model_that_reuses_its_values():
    text = "x <- X\n" + "x <- x * x + sin(x)\n" * 400
    assert len(model_part(text)) < 10 * len(text)


def test_the_header_names_the_priors_and_ties_that_are_left_out():
    ini = (
        "a <- 1; b <- 2; s <- 0.1; e1 ~ 0.1; e2 ~ same(e1)\n"
        "prior(a, b) ~ multiNormal(c(1, 2), c(0.1, 0, 0.2)); prior(e1) ~ invWishart(10, 0.1)"
    )
    header = exported(function(ini, "y <- a * exp(e1) + b * exp(e2); y ~ add(s)")).partition("library(")[0]
    assert re.findall(r"# Left out: (.*?)\. ", header) == [
        "the prior on a, b",
        "the prior on e1",
        "same(), which ties e2 to e1",
    ]
    assert "Left out" not in exported(function("a <- 1; e1 ~ 0.1", "y <- a * exp(e1)"))
