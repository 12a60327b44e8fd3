"""$PRIOR NWPRI. Its values stand in $THETAP, $OMEGAP and so on, or after the initial estimates."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.as_written import (
    rounded,
)
from etascope.expressions.writing import numeral
from etascope.formats.models.nonmem.estimates import Estimates, VarianceBlock, read_blocks, read_thetas
from etascope.formats.models.nonmem.names import ParameterNames
from etascope.formats.models.nonmem.stream import ControlStream, ControlStreamError


def _count(stream: ControlStream, name: str) -> int:
    """An argument of $PRIOR. One that is left out is 0."""
    found = re.search(
        rf"\b{name}\s*=?\s*(\d+)", " ".join(line.code for line in stream.lines("PRIOR")).upper()
    )
    return int(found[1]) if found else 0


def own_estimates(stream: ControlStream, listed: Estimates) -> Estimates:
    """The estimates without the values that NTHETA, NETA and NEPS set apart for the prior."""

    def first(blocks: tuple[VarianceBlock, ...], count: int) -> tuple[VarianceBlock, ...]:
        return tuple(each for each in blocks if not count or each.first <= count)

    return Estimates(
        listed.thetas[: _count(stream, "NTHETA") or None],
        first(listed.omega, _count(stream, "NETA")),
        first(listed.sigma, _count(stream, "NEPS")),
    )


def _is_for_estimation(stream: ControlStream) -> bool:
    records = stream.all("PRIOR")
    if not records:
        return False
    text = records[0].text.upper()
    if (
        records[1:]
        or len(re.findall("NWPRI|TNPRI", text)) != 1
        or "TNPRI" in text
        or _count(stream, "NPEXP") > 1
    ):
        raise ControlStreamError(records[0].line, "only one NWPRI prior, from one experiment, can be fitted.")
    clauses = re.findall(r"\(([^()]*)\)", text)
    if any("PROB" in clause for clause in clauses):
        raise ControlStreamError(records[0].line, "a $PRIOR that depends on the problem cannot be fitted.")
    return not clauses or any(not re.search(r"SIM|ICALL\D*4", clause) for clause in clauses)


def _joined(blocks: Sequence[VarianceBlock]) -> Array:
    size = sum(len(each.matrix) for each in blocks)
    matrix, start = np.zeros((size, size)), 0
    for each in blocks:
        end = start + len(each.matrix)
        matrix[start:end, start:end], start = each.matrix, end
    return matrix


def _vector(values: Array) -> str:
    texts = [numeral(rounded(value)) for value in values]
    return f"c({', '.join(texts)})" if len(texts) > 1 else texts[0]


def _triangle(matrix: Array, line: int) -> str:
    if np.linalg.eigvalsh(matrix).min() <= 0:
        raise ControlStreamError(line, "a matrix of this $PRIOR is not positive definite.")
    return _vector(matrix[np.tril_indices(len(matrix))])


def prior_lines(stream: ControlStream, listed: Estimates, names: ParameterNames) -> list[str]:
    """The priors as lines for `ini`. `listed` holds all that $THETA, $OMEGA and $SIGMA list."""
    if not _is_for_estimation(stream):
        return []
    own, line, count = own_estimates(stream, listed), stream.all("PRIOR")[0].line, _count(stream, "NTHP")

    def values(name: str) -> list[float]:
        return [theta.value for record in stream.all(name) for theta in read_thetas(record)]

    def matrix(name: str, otherwise: Array) -> Array:
        return _joined(read_blocks(stream.all(name))) if stream.all(name) else otherwise

    more_thetas = [theta.value for theta in listed.thetas[len(own.thetas) :]]
    more_omega = _joined(listed.omega[len(own.omega) :])
    means = values("THETAP") or more_thetas[:count]
    covariance = matrix("THETAPV", more_omega[:count, :count])
    omega = matrix("OMEGAP", more_omega[count:, count:])
    sigma = matrix("SIGMAP", _joined(listed.sigma[len(own.sigma) :]))
    freedoms = values("OMEGAPD") + values("SIGMAPD") or more_thetas[count:]
    # An argument of $PRIOR overrules the size of its record.
    count = count or len(means)
    omega_blocks = _with_prior(own.omega, _count(stream, "NETP") or len(omega))
    sigma_blocks = _with_prior(own.sigma, _count(stream, "NEPP") or len(sigma))
    if (
        not (count or freedoms)
        or count > min(len(means), len(covariance), len(own.thetas))
        or len(freedoms) != len(omega_blocks) + len(sigma_blocks)
        or any(each.numbers[-1] > len(omega) for each in omega_blocks)
        or any(each.numbers[-1] > len(sigma) for each in sigma_blocks)
    ):
        cause = (
            "$PRIOR needs a mean and a variance for each THETA, and a mode and "
            "degrees of freedom for each block."
        )
        raise ControlStreamError(line, cause)
    lines = []
    if free := [index for index in range(count) if not own.thetas[index].fixed]:
        listing = ", ".join(names.thetas[index + 1] for index in free)
        spread = _triangle(covariance[np.ix_(free, free)], line)
        lines.append(f"prior({listing}) ~ multiNormal({_vector(np.array(means)[free])}, {spread})")
    for block, freedom in zip(omega_blocks, freedoms, strict=False):
        lines += _wishart(block, block.numbers, names.etas, freedom, omega, line)
    for block, freedom in zip(sigma_blocks, freedoms[len(omega_blocks) :], strict=True):
        for number in block.numbers:  # Residual errors are uncorrelated, so each has its own term.
            lines += _wishart(block, [number], names.sds, freedom, sigma, line)
    return lines


def _with_prior(blocks: Sequence[VarianceBlock], count: int) -> list[VarianceBlock]:
    """A series of SAME blocks counts once."""
    return [each for each in blocks if each.first <= count and each.source == each.first]


def _wishart(
    block: VarianceBlock,
    numbers: Sequence[int],
    names: dict[int, str],
    freedom: float,
    modes: Array,
    line: int,
) -> Iterator[str]:
    """Nothing for a block that is fixed, or whose prior has no degrees of freedom and so is flat."""
    if not block.fixed and freedom > 0:
        places = np.array(numbers) - 1
        mode = _triangle(modes[np.ix_(places, places)], line)
        yield f"prior({', '.join(names[each] for each in numbers)}) ~ invWishart({numeral(freedom)}, {mode})"
