import pytest

from etascope.language.edits.covariates import covariate_effects
from etascope.language.meaning.captions import estimate_captions, in_numbers, parameter_captions
from etascope.language.meaning.parameters import describe_parameters
from etascope.language.reading.reader import parse_model


def model_with(line, ini=""):
    return parse_model(
        f"function() {{\nini({{\nlCL <- 1\nb <- 0.75\n{ini}\n}})\n"
        f"model({{\n{line}\nd/dt(a) <- -CL * a\n}})\n}}"
    )


@pytest.mark.parametrize(
    ("line", "caption"),
    [
        ("CL <- exp(lCL) * (WT / 70)^b", "WT on CL, exponent"),
        ("CL <- exp(lCL + b * log(WT / 70))", "WT on CL, coefficient"),
        ("CL <- exp(lCL) * (1 + b * (AGE - 40))", "AGE on CL, coefficient"),
        ('CL <- exp(lCL) * ifelse(SEX == "male", b, 1)', "SEX male on CL, ratio"),
        ("CL <- exp(lCL) * b^DIAL", "DIAL on CL, ratio"),
        ("CL <- exp(lCL) * (1 / (1 + (b / PMA)^3.4))", "PMA on CL, half-way value"),
        ("size <- WT / 70\nCL <- exp(lCL) * size^b", "size on CL, exponent"),
        ("CL <- exp(lCL)\nif (SEX == 1) CL <- CL * b", "SEX 1 on CL, effect"),
        ("V <- b * WT\nCL <- exp(lCL) / V", "b"),
    ],
)
def test_a_size_is_named_after_its_covariate_and_keeps_the_title_that_is_typed(line, caption):
    model = model_with(line)
    assert parameter_captions(model) == {"lCL": "CL", "b": caption}
    assert describe_parameters(model)["b"].title == "b"


def test_effects_are_written_in_numbers():
    model = model_with(
        'CL <- exp(lCL) * (WT / 70)^b * ifelse(SEX == "male", r, 1) * (AGE / 9)^n', "r <- 1.2\nn <- -2"
    )
    assert [in_numbers(model, each.factor) for each in covariate_effects(model)] == [
        "(WT/70)^0.75",
        "(1.2 if SEX is male)",
        "(AGE/9)^(−2)",
    ]


def test_variances_name_their_level_in_words():
    model = model_with("CL <- exp(lCL + e + k) * b", "e ~ 0.1\nk ~ 0.1 | OCC")
    assert estimate_captions(model)["k"] == "Variance of CL between occasions"
