"""A translation, written in the model language."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from etascope.dosing.row_time import ROW_TIME
from etascope.formats.models.nonmem.estimates import Estimates, Theta, VarianceBlock
from etascope.formats.models.nonmem.names import Names
from etascope.formats.models.nonmem.terms import ROW_AMOUNT, VARIABLE, Leaf, Term, numeral, walk, write
from etascope.formats.models.nonmem.translation import RESERVED, Translation

_ROW_BOUND = {Leaf.EPS, Leaf.REFUSED, Leaf.UNSET, Leaf.ROW_TIME, Leaf.AMOUNT}


def model_text(
    translation: Translation,
    estimates: Estimates,
    title: str,
    estimation: Mapping[str, str],
    priors: Sequence[str],
) -> str:
    """`estimation` holds the settings that concern only a fit, and `priors` further lines for `ini`."""
    head = [f"description <- {_quoted(title)}"] if title else []
    layout, defaults = translation.layout, {"carry": "nocb"}
    if layout.dosed > 1:
        defaults["dose"] = layout.names[layout.dosed - 1]
    if any(left.startswith("rate(") for left in translation.equations):
        defaults["rate"] = "continuous"
    for name, settings in (("defaults", defaults), ("estimation", estimation)):
        head.append(
            f"{name} <- list({', '.join(f'{key} = {_quoted(text)}' for key, text in settings.items())})"
        )
    ini, body = [*_ini(estimates, translation.names), *priors], _body(translation)
    lines = [*head, "ini({", *(f"  {each}" for each in ini), "})"]
    lines += ["model({", *(f"  {each}" for each in body), "})"]
    return "nonmem <- function() {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    return '"' + " ".join(text.replace("\\", "/").replace('"', "'").split()) + '"'


def _theta(theta: Theta) -> str:
    value = numeral(theta.value)
    if theta.fixed:
        return f"fixed({value})"
    if theta.upper < math.inf:
        return f"c({numeral(theta.lower)}, {value}, {numeral(theta.upper)})"
    return f"c({numeral(theta.lower)}, {value})" if theta.lower > -math.inf else value


def _covariance(block: VarianceBlock, names: Names) -> str:
    if block.source != block.first:
        return f"same({', '.join(names.etas[block.source + index] for index in range(len(block.matrix)))})"
    values = [
        "fixed(0)"
        if block.zeros[row, column] and row != column and not block.fixed
        else numeral(block.matrix[row, column])
        for row, column in zip(*np.tril_indices(len(block.matrix)), strict=True)
    ]
    listed = f"c({', '.join(values)})" if values[1:] else values[0]
    return f"fixed({listed})" if block.fixed else listed


def _ini(estimates: Estimates, names: Names) -> Iterator[str]:
    for number, theta in enumerate(estimates.thetas, 1):
        label = f"; label({_quoted(theta.comment.strip('[]'))})" * bool(theta.comment)
        yield f"{names.thetas[number]} <- {_theta(theta)}{label}  # THETA({number})"
    for block in estimates.omega:
        origin = " ".join(f"ETA({number})" for number in block.numbers)
        effects = " + ".join(names.etas[number] for number in block.numbers)
        yield f"{effects} ~ {_covariance(block, names)}  # {origin}"
    for block in (each for each in estimates.sigma if each.source == each.first):
        for index, number in enumerate(block.numbers):
            if number in names.sds:
                sd = f"{math.sqrt(block.matrix[index, index]):.9g}"
                value = f"fixed({sd})" if block.fixed else f"c(0, {sd})"
                yield f"{names.sds[number]} <- {value}  # The square root of SIGMA({number},{number})"


def _body(translation: Translation) -> Iterator[str]:
    outputs, layout = translation.outputs, translation.layout
    equations = {
        left: term.arguments[0] if "(" in term.text and term.kind == VARIABLE else term
        for left, term in translation.equations.items()
    }
    predictions = _named_predictions(translation)
    lines = [output.residual.terms for output in outputs]
    roots = [*equations.values(), *predictions, *(term for line in lines for term in line.values())]
    needed, absorbed = set(walk(roots)), set(walk(output.y for output in outputs))
    # A variable that nothing needs is kept to be looked at, unless it would ask for another covariate.
    columns = {term.text for term in needed if term.kind is Leaf.COLUMN}
    extra = [
        each
        for each in translation.variables
        if each not in absorbed
        and not each.leaves & _ROW_BOUND
        and "(" not in each.text
        and each.text != "CALLFL"
        and all(term.text in columns for term in walk([each]) if term.kind is Leaf.COLUMN)
    ]
    used = walk([*roots, *extra])
    written = {term for term in used if term.kind == VARIABLE and not _is_inlined(term)} | {*predictions}
    ordered = [term for term in walk([*translation.variables, *used]) if term in written]
    names = _variable_names(ordered, predictions, columns)
    for term in used:
        if term.kind is Leaf.UNSET:
            names[term] = "NA"
        elif term.kind is Leaf.ROW_TIME and translation.reads_row_time:
            names[term] = ROW_TIME
        elif term.kind is Leaf.AMOUNT and translation.row_amount_line:
            names[term] = ROW_AMOUNT

    def assignment(term: Term) -> str:
        return f"{names[term]} <- {write(term.arguments[0], names)}"

    kinetic = set(walk(equations.values()))
    early = [term for term in ordered if term in kinetic or Leaf.STATE not in term.leaves]
    yield from map(assignment, early)
    yield from (f"{left} <- {write(term, names)}" for left, term in equations.items())
    yield from (assignment(term) for term in ordered if term not in early)
    for output, prediction, line in zip(outputs, predictions, lines, strict=True):
        terms = [f"{name}({write(term, names)})" for name, term in line.items()]
        terms += ["combined1()"] * output.residual.sds_add
        label = f" | {layout.names[output.compartment - 1]}" if outputs[1:] and output.code is None else ""
        yield f"{names[prediction]} ~ {' + '.join(terms)}{label}"
    shown = {term.text for term in written} | {"CALLFL"}
    left_out = {
        each.text.partition(".")[0]: None
        for each in translation.variables
        if each.text not in shown and not _is_inlined(each) and each not in absorbed
    }
    if left_out:
        yield f"# Left out, since no prediction needs them: {', '.join(left_out)}"


def _named_predictions(translation: Translation) -> list[Term]:
    """For each output a variable of its own: the code's, or else a new one."""
    predictions: list[Term] = []
    for output in translation.outputs:
        prediction = output.residual.prediction
        if prediction.kind != VARIABLE or prediction in predictions or "(" in prediction.text:
            number = output.compartment if output.code is None else output.code
            suffix = f".{number}" if len(translation.outputs) > 1 else ""
            # W is by custom the SD, even where it equals the prediction.
            alike = [
                each
                for each in translation.variables
                if each.key == prediction.key and each.text.partition(".")[0] != "W"
            ]
            fresh = Term(VARIABLE, (prediction,), _output_name(prediction, translation, suffix))
            prediction = next((each for each in alike if each not in predictions and each.line), fresh)
        predictions.append(prediction)
    return predictions


def _output_name(prediction: Term, translation: Translation, suffix: str) -> str:
    """For a prediction that the code leaves unnamed: DV's synonym, or else what it reads."""
    if translation.measured and not suffix:
        return translation.measured
    term, prefix = prediction.bare, ""
    if term.kind == "log":
        term, prefix = term.arguments[0].bare, "log."
    if term.kind is Leaf.STATE:
        return f"{prefix}amount.{term.text}"
    if (
        term.kind == "/"
        and term.arguments[0].kind is Leaf.STATE
        and Leaf.STATE not in term.arguments[1].leaves
    ):
        return f"{prefix}conc.{term.arguments[0].text}"
    return f"Y{suffix}"


def _is_inlined(variable: Term) -> bool:
    """A THETA stands where it is used, so that its scale and its parameter can be told from the text."""
    is_alias = variable.arguments[0].kind is Leaf.PARAMETER
    return is_alias or "(" in variable.text or variable.text.startswith("MU_")


def _variable_names(ordered: list[Term], predictions: list[Term], columns: set[str]) -> dict[Term, str]:
    """A variable's last value has its name, and earlier ones are numbered."""
    names: dict[Term, str] = {}
    taken = {*RESERVED, *columns} - {"IPRED"}
    for term in [*predictions, *reversed(ordered)]:
        if term not in names:
            # A run's IPRED is the prediction, so no other variable may have that name.
            is_free = not term.text.startswith("M_") and (term.text != "IPRED" or predictions == [term])
            wishes = [term.text] * is_free + [f"{term.text}.{n}" for n in range(1, len(ordered) + 2)]
            names[term] = next(wish for wish in wishes if wish not in taken)
            taken.add(names[term])
    return names
