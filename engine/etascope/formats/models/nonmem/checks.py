"""Where NONMEM's row-by-row reading of the code would differ from the model text's."""

from collections.abc import Callable, Mapping

import numpy as np

from etascope.core.arrays import Array
from etascope.formats.models.nonmem.stream import ControlStreamError
from etascope.formats.models.nonmem.terms import OPERATORS, VARIABLE, Leaf, Term, walk

_FUNCTIONS: dict[Leaf | str, Callable[..., Array]] = {VARIABLE: np.asarray, "ifelse": np.where}
_FUNCTIONS.update({sign: function for sign, (_, function) in OPERATORS.items()})
_OF_DATA = {Leaf.COLUMN, Leaf.NUMBER}


def refuse_leaves(roots: list[Term], *, allow_amount: bool = False) -> None:
    for term in walk(roots):
        if term.kind is Leaf.REFUSED:
            raise ControlStreamError(term.line, term.text)
        if term.kind is Leaf.AMOUNT and not allow_amount:
            raise ControlStreamError(term.line, "AMT can be used only for Fn, ALAGn, Rn and Dn.")


def _known_values(terms: list[Term], columns: Mapping[str, Array]) -> dict[Term, Array]:
    """Those of the terms that the data alone decide."""
    values: dict[Term, Array] = {}
    for term in terms:
        if term.value is not None:
            values[term] = np.array(term.value)
        elif term.kind is Leaf.COLUMN and term.text in columns:
            values[term] = columns[term.text]
        elif term.kind is Leaf.ROW_TIME and "TIME" in columns:
            values[term] = columns["TIME"]
        elif term.kind in _FUNCTIONS and all(each in values for each in term.arguments):
            parts = [values[each] for each in term.arguments]
            with np.errstate(all="ignore"):
                values[term] = np.asarray(_FUNCTIONS[term.kind](*parts), dtype=float)
    return values


def rows_using_each_eps(y: Term, columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    """By the number of the EPS: the rows on which no test or factor of 0 keeps it out of Y."""
    terms = walk([y])
    values, needed, found = _known_values(terms, columns), {y: rows}, dict[str, Array]()
    for term in reversed(terms):
        if term.kind is Leaf.EPS:
            found[term.text] = found.get(term.text, False) | needed[term]
        where = [needed[term]] * len(term.arguments)
        if term.kind == "ifelse" and (test := values.get(term.arguments[0])) is not None:
            where[1:] = where[0] & (test != 0), where[0] & (test == 0)
        elif term.kind == "*":
            where = [needed[term] & (values.get(other, 1) != 0) for other in reversed(term.arguments)]
        for argument, mask in zip(term.arguments, where, strict=True):
            needed[argument] = needed.get(argument, False) | mask
    return found


def refuse_unset(roots: list[Term], columns: Mapping[str, Array], rows: Array) -> None:
    """On a row where no branch assigns a variable, NONMEM may keep its value from the row before.

    Without data, tests of covariates alone are trusted: the text gives NA where none of them holds.
    """
    terms = walk(roots)
    values, needed = _known_values(terms, columns), dict.fromkeys(roots, rows)
    for term in reversed(terms):
        if term.kind is Leaf.UNSET and needed[term].any():
            cause = (
                f"{term.text} may be used on a row where no branch assigns it. Give it a value above the IF."
            )
            raise ControlStreamError(term.line, cause)
        where = [needed[term]] * len(term.arguments)
        if term.kind == "ifelse" and (test := values.get(term.arguments[0])) is not None:
            where[1:] = where[0] & (test != 0), where[0] & (test == 0)
        trusted = not columns and term.kind == "ifelse" and term.arguments[0].leaves <= _OF_DATA
        for argument, mask in zip(term.arguments, where, strict=True):
            is_checked = not (trusted and argument.kind is Leaf.UNSET)
            needed[argument] = needed.get(argument, False) | (mask & is_checked)
