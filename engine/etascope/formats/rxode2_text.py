"""The model as a file that R can source, headed by what rxode2 would read differently."""

import re
import textwrap
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from etascope.formats.files import replacing
from etascope.language.graph import ONE
from etascope.language.model import Model
from etascope.language.parser import parse
from etascope.language.syntax import Binary, Call, Function, walk

_CALLS = {
    "transit": "transit() follows only the last dose in rxode2. Etascope sums over all doses.",
    "podo": "podo() is NA before the first dose in rxode2, and 0 in Etascope.",
    "dzipois": "rxode2 does not know dzipois(), and will refuse this error line.",
}
_REFUSED = {  # By rxode2 5.0.1, with what to write there.
    "ceiling": "-floor(-x)",
    "dnorm": "the density's formula",
    "%%": "x - y * floor(x / y)",
    "%/%": "floor(x / y)",
    "%in%": "x == a || x == b",
}


def differences(model: Model, carry: str = "locf") -> Iterator[str]:
    nodes = [node for node, _ in walk(model.equations)]
    # Without arguments, dnorm() is a term of an error line.
    called = {
        each.function
        for each in nodes
        if isinstance(each, Call) and (each.arguments or each.function != "dnorm")
    }
    called |= {each.operator for each in nodes if isinstance(each, Binary)}
    yield from (f"rxode2 refuses {name}. Write {text}." for name, text in _REFUSED.items() if name in called)
    yield from (text for name, text in _CALLS.items() if name in called)
    for name, covariate in model.covariates.items():
        if covariate.categories:
            yield (
                f"{name} is compared with text, and rxode2 minds the letter case. "
                "Use the tidy CSV: the one for NONMEM has codes."
            )
    for level in dict.fromkeys(block.level for block in model.blocks if block.level):
        yield f"Effects vary by {level}. Check that rxode2 nests {level} within or above ID as you intend."
    if any(each.bioavailability is not ONE for each in model.compartments):
        yield (
            "Where an exported data set has a DUR column, rxode2 takes RATE -2 to ask for dur(). "
            "Set RATE to 0 on the rows with a DUR."
        )
    if model.default_compartment:
        yield (
            f"Doses without a CMT go to {model.compartment_names[model.default_compartment]} here. "
            "For rxode2, give each dose its CMT."
        )
    if carry == "nocb" and model.covariates:
        yield 'Covariates are carried backward here. Give rxSolve() covsInterpolation = "nocb".'


def rxode2_text(model: Model, carry: str = "locf") -> str:
    text = model.text.strip("\n")
    is_wrapped = any(
        isinstance(node, Function) or (isinstance(node, Call) and node.function in ("rxode2", "RxODE"))
        for node, _ in walk(parse(model.text))
    )
    if not is_wrapped:
        opening, closing = ("rxode2({", "})") if model.is_bare else ("function() {", "}")
        text = f"my_model <- {opening}\n{textwrap.indent(text, '  ')}\n{closing}"
    remarks = [f"Written by Etascope {version('etascope')} for rxode2.", *differences(model, carry)]
    heading = [line for each in remarks for line in textwrap.wrap(each, 100, subsequent_indent="  ")]
    loads = [] if re.search(r"^library\(rxode2\)", text, re.MULTILINE) else ["library(rxode2)"]
    return "\n".join([*(f"# {line}" for line in heading), *loads, "", text, ""])


def write_rxode2(model: Model, path: Path, carry: str = "locf") -> None:
    with replacing(path) as draft:
        draft.write_text(rxode2_text(model, carry), encoding="utf-8", errors="backslashreplace")
