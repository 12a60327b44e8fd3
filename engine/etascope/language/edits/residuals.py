"""Edits of an output's error line."""

from dataclasses import dataclass
from enum import StrEnum

from etascope.language.model import Family, Model, Output
from etascope.language.reading.outputs import SYNONYMS
from etascope.language.text import (
    changed,
    declare,
    lines_at_end,
    parameters_in,
    removal,
    source,
    unused_name,
    with_ini,
    without_unused,
)


class Residual(StrEnum):
    NONE = "None"
    ADDITIVE = "Additive"
    PROPORTIONAL = "Proportional"
    COMBINED = "Both, variances add"
    COMBINED_SDS = "Both, SDs add"
    POWER = "Power"
    LOG_NORMAL = "Log-normal"
    BETA = "Beta (between 0 and 1)"
    POISSON = "Poisson"
    ZERO_INFLATED = "Poisson, zero-inflated"
    BINOMIAL = "Binomial"
    WEIBULL = "Weibull"


@dataclass(frozen=True)
class _Argument:
    name: str
    declaration: str
    label: str


_ARGUMENTS = {
    "add": [_Argument("add.sd", "c(0, 0.5)", "Additive error, SD")],
    "prop": [_Argument("prop.sd", "c(0, 0.2)", "Proportional error")],
    "pow": [
        _Argument("pow.sd", "c(0, 0.2)", "Power error, SD at a prediction of 1"),
        _Argument("pow.exponent", "0.75", "Exponent of the power error"),
    ],
    "lnorm": [_Argument("log.sd", "c(0, 0.2)", "Log-normal error, SD of the logarithm")],
    "combined1": [],
    "dbeta": [
        _Argument("precision", "c(0, 50)", "Precision: the variance is mean (1 - mean) / (1 + precision)")
    ],
    "dpois": [],
    "dzipois": [_Argument("extra.zeros", "c(0, 0.1, 1)", "Probability of an extra zero")],
    "dbinom": [_Argument("trials", "fixed(10)", "Number of trials")],
    "dweibull": [_Argument("shape", "c(0, 2)", "Weibull shape")],
}
# Where the output goes among a distribution's arguments.
_PATTERNS = {
    "dbeta": "{y} * {0}, (1 - {y}) * {0}",
    "dpois": "{y}",
    "dzipois": "{y}, {0}",
    "dbinom": "round({0}), {y}",
    "dweibull": "{0}, {y}",
}
_TERMS = {
    Residual.NONE: (),
    Residual.ADDITIVE: ("add",),
    Residual.PROPORTIONAL: ("prop",),
    Residual.COMBINED: ("add", "prop"),
    Residual.COMBINED_SDS: ("add", "prop", "combined1"),
    Residual.POWER: ("pow",),
    Residual.LOG_NORMAL: ("lnorm",),
    Residual.BETA: ("dbeta",),
    Residual.POISSON: ("dpois",),
    Residual.ZERO_INFLATED: ("dzipois",),
    Residual.BINOMIAL: ("dbinom",),
    Residual.WEIBULL: ("dweibull",),
}


def _terms(output: Output) -> dict[str, int]:
    names = (SYNONYMS.get(term.function, term.function) for term in output.terms)
    return {name: index for index, name in enumerate(names) if name not in ("combined2", "dnorm")}


def residual_of(output: Output) -> Residual | None:
    """None for an error line that only the text can express."""
    if output.family is Family.LIKELIHOOD:
        return None
    return next((form for form, terms in _TERMS.items() if set(terms) == set(_terms(output))), None)


def set_residual(model: Model, output_index: int, form: Residual) -> str:
    """The text with another error line. Terms that both forms have keep their values."""
    model = with_ini(model)
    output = model.outputs[output_index]
    subject = "linCmt()" if output.name == "linCmt" else output.name
    present, written, declarations = _terms(output), [], []
    for term in _TERMS[form]:
        if term in present:
            written.append(source(model, output.terms[present[term]]))
            continue
        suffix = f".{output.name}" if len(model.outputs) > 1 else ""
        names = [unused_name(model, argument.name + suffix) for argument in _ARGUMENTS[term]]
        declarations += [
            f'{name} <- {each.declaration}; label("{each.label}")'
            for name, each in zip(names, _ARGUMENTS[term], strict=True)
        ]
        arguments = _PATTERNS[term].format(*names, y=subject) if term in _PATTERNS else ", ".join(names)
        written.append(f"{term}({arguments})")
    line = f"{subject} ~ {' + '.join(written)}" + (f" | {output.label}" if output.label else "")
    if output.statement is None:
        change = lines_at_end(model.text, model.equations, [line] if written else [])
    else:
        change = (output.statement, line) if written else removal(model.text, output.statement)
    old = [name for term in output.terms for name in parameters_in(model, term)]
    return without_unused(changed(model, change, declare(model, declarations)), old).text
