"""Priors in `ini`: `prior(a, b) ~ multiNormal(...)` and `prior(eta) ~ invWishart(...)`."""

from collections.abc import Mapping, Sequence

import numpy as np

from etascope.core.errors import ModelError
from etascope.language.model import EffectBlock, NormalPrior, Parameter, WishartPrior
from etascope.language.reading.expressions import bind_arguments
from etascope.language.reading.ini import number_of
from etascope.language.syntax.tree import Binary, Call, Name, Syntax


def read_priors(
    statements: Sequence[Syntax], parameters: Mapping[str, Parameter], blocks: Sequence[EffectBlock]
) -> tuple[NormalPrior | WishartPrior, ...]:
    priors, seen = [], set[str]()
    for statement in statements:
        match statement:
            case Binary(operator="~", left=Call(function="prior", arguments=listed)):
                names = tuple(each.name if isinstance(each, Name) else "" for each in listed)
                priors.append(_read_prior(names, statement, parameters, blocks))
                for name in names:
                    if name in seen:
                        raise ModelError(f"{name} has a second prior.", statement.span)
                    seen.add(name)
    return tuple(priors)


def _read_prior(
    names: tuple[str, ...], line: Binary, parameters: Mapping[str, Parameter], blocks: Sequence[EffectBlock]
) -> NormalPrior | WishartPrior:
    are_parameters = bool(names) and all(name in parameters for name in names)
    match line.right:
        case Call(function="multiNormal") as call:
            if not are_parameters:
                raise ModelError("multiNormal() is a prior for parameters that ini() declares.", line.span)
            bound = bind_arguments(call, ("mean", "covariance"), 2)
            means = _numbers(bound["mean"], len(names))
            return NormalPrior(names, tuple(means), _matrix(bound["covariance"], len(names)))
        case Call(function="invWishart") as call:
            is_block = any(block.names == names and not block.repeats for block in blocks)
            if not is_block and not (are_parameters and len(names) == 1):
                cause = "invWishart() is a prior for all the effects of one block, or for one residual SD."
                raise ModelError(cause, line.span)
            bound = bind_arguments(call, ("df", "mode"), 2)
            (freedom,) = _numbers(bound["df"], 1)
            if freedom <= 0:
                raise ModelError("The degrees of freedom must be above 0.", bound["df"].span)
            return WishartPrior(names, freedom, _matrix(bound["mode"], len(names)))
    raise ModelError("A prior is multiNormal(mean, covariance) or invWishart(df, mode).", line.right.span)


def _numbers(syntax: Syntax, count: int) -> list[float]:
    entries = syntax.arguments if isinstance(syntax, Call) and syntax.function == "c" else (syntax,)
    values = [number_of(entry) for entry in entries]
    if len(values) != count or not np.isfinite(values).all():
        raise ModelError(f"The prior needs finite numbers here, and {count} of them.", syntax.span)
    return values


def _matrix(syntax: Syntax, size: int) -> tuple[tuple[float, ...], ...]:
    """A symmetric matrix from its lower triangle, row by row. It must be positive definite."""
    matrix = np.zeros((size, size))
    matrix[np.tril_indices(size)] = _numbers(syntax, size * (size + 1) // 2)
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ModelError("The matrix of a prior must be positive definite.", syntax.span) from None
    return tuple(map(tuple, (matrix + np.tril(matrix, -1).T).tolist()))
