"""Where NONMEM's row-by-row reading of the code would differ from the model text's."""

from collections.abc import Callable, Mapping

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.as_written import (
    OPERATORS,
    line_of,
)
from etascope.expressions.graph import Kind, Node, ordered
from etascope.formats.models.nonmem.stream import ControlStreamError

_EVALUATED: dict[str, Callable[..., Array]] = {"variable": np.asarray, "where": np.where, **OPERATORS}


def refuse_leaves(roots: list[Node], *, allow_amount: bool = False) -> None:
    for term in ordered(roots):
        if term.is_a(Kind.UNSUPPORTED):
            raise ControlStreamError(line_of(term), term.name)
        if term.is_a(Kind.ROW_AMOUNT) and not allow_amount:
            raise ControlStreamError(line_of(term), "AMT can be used only for Fn, ALAGn, Rn and Dn.")


def _known_values(terms: list[Node], columns: Mapping[str, Array]) -> dict[Node, Array]:
    """Those of the terms that the data alone decide."""
    values: dict[Node, Array] = {}
    for term in terms:
        if term.is_constant:
            values[term] = np.array(term.value)
        elif term.is_a(Kind.COVARIATE) and term.name in columns:
            values[term] = columns[term.name]
        elif term.is_a(Kind.ROW_TIME) and "TIME" in columns:
            values[term] = columns["TIME"]
        elif term.operation in _EVALUATED and all(each in values for each in term.arguments):
            parts = [values[each] for each in term.arguments]
            with np.errstate(all="ignore"):
                values[term] = np.asarray(_EVALUATED[term.operation](*parts), dtype=float)
    return values


def rows_using_each_eps(y: Node, columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    """By the number of the EPS: the rows on which no test or factor of 0 keeps it out of Y."""
    terms = ordered([y])
    values, needed, found = _known_values(terms, columns), {y: rows}, dict[str, Array]()
    for term in reversed(terms):
        if term.is_a(Kind.RESIDUAL):
            found[term.name] = found.get(term.name, False) | needed[term]
        where = [needed[term]] * len(term.arguments)
        if term.operation == "where" and (test := values.get(term.arguments[0])) is not None:
            where[1:] = where[0] & (test != 0), where[0] & (test == 0)
        elif term.operation == "multiply":
            where = [needed[term] & (values.get(other, 1) != 0) for other in reversed(term.arguments)]
        for argument, mask in zip(term.arguments, where, strict=True):
            needed[argument] = needed.get(argument, False) | mask
    return found


def refuse_unset(roots: list[Node], columns: Mapping[str, Array], rows: Array) -> None:
    """On a row where no branch assigns a variable, NONMEM may keep its value from the row before.

    Without data, tests of covariates alone are trusted: the text gives NA where none of them holds.
    """
    terms = ordered(roots)
    values, needed = _known_values(terms, columns), dict.fromkeys(roots, rows)
    for term in reversed(terms):
        if term.is_a(Kind.UNSET) and needed[term].any():
            cause = (
                f"{term.name} may be used on a row where no branch assigns it. Give it a value above the IF."
            )
            raise ControlStreamError(line_of(term), cause)
        where = [needed[term]] * len(term.arguments)
        if term.operation == "where" and (test := values.get(term.arguments[0])) is not None:
            where[1:] = where[0] & (test != 0), where[0] & (test == 0)
        trusted = not columns and term.operation == "where" and not term.arguments[0].uses(~Kind.COVARIATE)
        for argument, mask in zip(term.arguments, where, strict=True):
            is_checked = not (trusted and argument.is_a(Kind.UNSET))
            needed[argument] = needed.get(argument, False) | (mask & is_checked)
