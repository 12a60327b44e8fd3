"""The metadata and the ini block. They are written from their values, so no user's text can run as R."""

import math
from collections import defaultdict
from collections.abc import Iterator

from etascope.expressions.writing import call, numeral
from etascope.formats.models.rxode2.spelling import Names, one_line, quoted
from etascope.language.model import EffectBlock, Model, Parameter
from etascope.language.syntax.tree import Call, Number

# rxode2 takes other names, such as `method` or `sigma`, for options of its solver.
_TEXTS = {"description", "reference", "note", "keywords", "sampling", "covariateRangeSource"}
_KEYED_BY_NAME = {"units", "covariateData", "covariateDefault", "covariateRange", "typical"}
_LISTS = {*_KEYED_BY_NAME, "defaults", "estimation", "regimen"}


def metadata_lines(model: Model, names: Names) -> Iterator[str]:
    lists: dict[str, list[str]] = defaultdict(list)
    for key, text in model.metadata.items():
        group, _, item = key.partition(".")
        item = names[item] if group in _KEYED_BY_NAME else item
        if key in _TEXTS:
            yield f"{key} <- {quoted(text)}"
        elif group in _LISTS and item.isascii() and item.replace(".", "_").isidentifier():
            lists[group].append(f"{item} = {quoted(names[text] if key == 'defaults.dose' else text)}")
        else:
            yield f"# {one_line(f'{key}: {text}')}"
    for group, items in lists.items():
        yield f"{group} <- {call('list', items)}"


def ini_lines(model: Model, names: Names) -> list[str]:
    lines = [(each.statement.start, _parameter(each, names)) for each in model.parameters.values()]
    lines += [(block.statements[0].start, _block(block, names)) for block in model.blocks]
    return [line for _, line in sorted(lines)]


def _parameter(parameter: Parameter, names: Names) -> str:
    match parameter.estimate:
        case Call(function="log" | "logit" as scale, arguments=(Number(value=number),)) if (
            not parameter.around_bounds
        ):
            value = f"{scale}({numeral(number)})"
        case _:
            value = numeral(parameter.value)
    if parameter.fixed:
        value = f"fixed({value})"
    elif parameter.upper < math.inf:
        value = call("c", [numeral(parameter.lower), value, numeral(parameter.upper)])
    elif parameter.lower > -math.inf:
        value = call("c", [numeral(parameter.lower), value])
    label = f"; label({quoted(parameter.label)})" if parameter.label else ""
    return f"{names[parameter.name]} <- {value}{label}"


def _block(block: EffectBlock, names: Names) -> str:
    entries = []
    for row, variance in enumerate(block.variances):
        for column in range(row):
            covariance = block.correlations[row][column] * math.sqrt(variance * block.variances[column])
            entries.append(f"{covariance:.15g}")
        entries.append(f"{variance:.15g}")
    if block.fixed:
        matrix = call("fixed", entries)
    else:
        entries = [
            f"fixed({entry})" if held else entry for entry, held in zip(entries, block.held, strict=True)
        ]
        matrix = call("c", entries) if len(entries) > 1 else entries[0]
    level = f" | {names[block.level]}" if block.level else ""
    return f"{' + '.join(names[name] for name in block.names)} ~ {matrix}{level}"
