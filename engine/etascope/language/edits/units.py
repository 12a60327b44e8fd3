"""The `units` list of a model."""

import json

from etascope.core.errors import Span
from etascope.language.model import Model
from etascope.language.syntax.parser import parse
from etascope.language.syntax.tree import Binary, Call, Name, walk
from etascope.language.text import lines_before, splice, with_ini


def declare_unit(model: Model, of: str, unit: str) -> str:
    """The model text with one unit declared. No value is converted."""
    model = with_ini(model)
    units = {
        key.removeprefix("units."): value for key, value in model.metadata.items() if key.startswith("units.")
    }
    synonym = {model.outputs[0].name: "concentration", "dosing": "dose"}.get(of, "")
    same = {of.casefold(), synonym}
    key = next((key for key in units if key.casefold() in same), of)
    items = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in (units | {key: unit.strip()}).items()
        if value
    ]
    line = f"units <- list({', '.join(items)})"
    for node, ancestors in walk(parse(model.text)):
        match node:
            case Binary(left=Name(name="units")) if not any(isinstance(each, Call) for each in ancestors):
                return splice(model.text, [(node.span, line)])
            case Call(function="ini"):
                first: Span = node.span
    return splice(model.text, [lines_before(model.text, first, [line])])
