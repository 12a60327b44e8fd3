"""A printed formula as an expression. Print that could be meant in two ways is refused, and quoted."""

import re
from collections.abc import Collection, Sequence

from etascope.core.errors import ModelError
from etascope.expressions.as_written import OPERATION_OF_SIGN
from etascope.expressions.graph import Kind, Node, constant, intern, symbol
from etascope.formats.tables.paper.cells import COVARIATE_UNIT
from etascope.formats.tables.paper.estimates import CellError
from etascope.formats.tables.paper.names import CATEGORIES, COVARIATES
from etascope.language.syntax import tree
from etascope.language.syntax.parser import parse

_FUNCTIONS = {"exp": 1, "ln": 1, "log10": 1, "sqrt": 1, "abs": 1, "min": 2, "max": 2, "ifelse": 3}
_OPERATIONS = OPERATION_OF_SIGN | {"&": "and", "|": "or", "ln": "log", "ifelse": "where"}
_NUMBER = r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_WORDS = {"and": "&", "or": "|", "=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "√": "sqrt", "÷": "/"}
_RANDOM = r" ?\* ?(?:(?i:exp) ?|e ?\^? ?)(\( ?)?(?:η|(?i:eta))[\w,]*(?:\(\d\))?(?(1) ?\))(?= ?\*|$| if)"
_MOST_TOKENS = 250


def key_of(name: str) -> str:
    return re.sub(r"[\s_()\[\],.~-]", "", name).casefold()


def usual_name(word: str) -> str:
    """The name of the usual covariate that is printed like this, if any."""
    known = {key: each[0] for key, each in COVARIATES.items()} | CATEGORIES
    return next((name for name, each in known.items() if re.fullmatch(each, key_of(word))), "")


def is_numeral(token: str) -> bool:
    return bool(re.fullmatch(_NUMBER, token))


def is_name(token: str) -> bool:
    return token[:1].isalpha() and token not in _FUNCTIONS


def _unclear(tokens: Sequence[str], advice: str) -> CellError:
    return CellError("name", f"Not understood: “{shown(' '.join(tokens).strip())}”. {advice}")


def shown(code: str) -> str:
    code = re.sub(r"(?<=[(^]) | (?=[)^,])|(?<=/) | (?=/)", "", code)
    return code.replace("*", "×").replace("-", "−").replace("e−", "e-")


def tokens_in(text: str, keys: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The names, numbers and signs, and the covariates' units that stand beside their reference values."""
    text = re.sub(r"[×·⋅\u2217]| x ", "*", text).replace("**", "^").translate(str.maketrans("[]{}", "()()"))
    text = re.sub(r"\^ ?3/4\b|\^?3\u20444", "^0.75", re.sub(_RANDOM, "", text.rstrip("., ")))
    units: dict[str, str] = {}

    def without_unit(found: re.Match[str]) -> str:
        if units.setdefault(found[2], found[3]) != found[3]:
            raise _unclear([found[0]], f"Give {found[2]} one unit.")
        return found[1]

    text = re.sub(
        rf"(?i)(([^\W\d]\w*) ?[-/<>≤≥,]=? ?{_NUMBER}) ?({COVARIATE_UNIT})(?= ?[),]| [a-z]|$)",
        without_unit,
        text,
    )
    tokens, at = list[str](), 0
    while found := re.compile(rf"\s*({_NUMBER}|[^\W\d]\w*|[<>=!]=|\S)").match(text, at):
        token, at = found[1], found.end()
        # A subscript may hold a comma or a dash, as in θCL,GA.
        more = re.compile(r" ?[-,~.]? ?\w+|\(\w+\)").match(text, at)
        if (more and is_name(token) and token[0] in "θβ" and key_of(token + more[0]) in keys) or (
            more and re.fullmatch(r"[θβ][A-Za-z]\w*,\w+", token + more[0]) and key_of(token) not in keys
        ):
            token, at = token + more[0], more.end()
        is_keyword = token.lower() in (*_FUNCTIONS, "if", "log")
        tokens.append(_WORDS.get(token, token.lower() if is_keyword else token))
    if len(tokens) > _MOST_TOKENS:
        raise CellError("name", "This equation is too long. Write it in the model text.")
    return _explicit(tokens), units


def _partner(tokens: Sequence[str], at: int) -> int:
    """The place of the bracket that goes with this one."""
    depth = 0
    for each in range(at, len(tokens)) if tokens[at] == "(" else range(at, -1, -1):
        depth += (tokens[each] == "(") - (tokens[each] == ")")
        if not depth:
            return each
    raise _unclear(tokens[max(at - 3, 0) : at + 4], "A bracket has no partner.")


def _explicit(printed: list[str]) -> list[str]:
    """With the signs that print leaves out, where only one can be meant."""
    for at, token in enumerate(printed):
        if token in ("(", ")"):
            _partner(printed, at)
    done, padded = ["", ""], [*printed, "", "", "", ""]
    for at, token in enumerate(printed):
        last, following = done[-1], padded[at + 1]
        if token == "log":
            raise _unclear([token], "Write ln or log10.")
        if not re.fullmatch(r"[^\W_].*|\.\d.*|[-+*/^(),<>&|]|[<>=!]=", token):
            raise _unclear(printed[max(at - 1, 0) : at + 2], f"What is “{token}”?")
        if token == "e" or (token == "^" and last == "exp"):
            if token == "e" and "(" not in (following, padded[at + 2] * (following == "^")):
                raise _unclear(printed[at : at + 5], "Write exp(…), with all of the exponent in brackets.")
            if token == "^":
                continue
            token = "exp"
        if token == "if" and last == "(":
            continue
        if (last == ")" or is_numeral(last) or is_name(last)) and (token == "(" or token[0].isalnum()):
            done.append(_missing_sign(done, padded, at))
        elif token == "-" and _is_ratio(done) and padded[at + 2] in ("*", "") and following[:2] == "0.":
            raise _unclear([*done[-5:], token, following], "For a power write ^, or else put it in brackets.")
        elif (
            token == "^" and done[-2] == "/" and usual_name(done[-3]) and done[-4] != "^" and is_numeral(last)
        ):
            raise _unclear([*done[-3:], token, following], "Put what is raised to the power in brackets.")
        elif token == "*" and done[-2] == "/" and last != ")":
            is_covariate = usual_name(following) in COVARIATES and padded[at + 2] != "/"
            if is_name(last) or is_covariate or done[-4] == "^":
                raise _unclear([*done[-3:], token, following], "Put what divides in brackets.")
        done.append(token)
    return done[2:]


def _is_ratio(done: Sequence[str]) -> bool:
    """Whether these end with something like (WT/70)."""
    if done[-1] != ")":
        return False
    start = _partner(done, len(done) - 1)
    inside = done[start + 1 : -1]
    return done[start - 1] not in (*_FUNCTIONS, "^") and len(inside) == 3 and inside[1] == "/"


def _missing_sign(done: Sequence[str], printed: Sequence[str], at: int) -> str:
    token, last = printed[at], done[-1]
    start = _partner(done, len(done) - 1) if last == ")" else len(done) - 1
    before = done[start - 1 - (done[start - 1] in _FUNCTIONS)]
    inside = printed[at + 1 : _partner(printed, at)] if token == "(" else []
    quoted = [*done[start:], *printed[at : at + (len(inside) + 2 if inside else 1)]]
    if "if" in (token, *inside[:1]):
        if inside and before == "*" and last != ")":
            return "^"  # A ratio that holds under a condition.
        raise _unclear([each for each in printed[at:] if each], "Say what holds otherwise.")
    if _is_ratio(done) and (is_numeral(token) or token[0] in "θβ"):
        return "^"
    is_slope = before in ("+", "-", "(", "")
    is_factor = "/" in inside or list(inside[:2]) in (["1", "+"], ["1", "-"])
    is_product = (
        token in (*_FUNCTIONS, "e")
        or (inside and (is_factor or is_slope or (last == ")" and not _is_ratio(done))))
        or (before in ("+", "-") and last != ")" and usual_name(token) in COVARIATES)
    )
    is_function = bool(inside) and last.isascii() and last.islower() and len(last) > 1
    if not is_product or before == "/" or is_function or (inside and _is_ratio(done) and len(inside) < 3):
        raise _unclear(quoted, "Put × or ^ between them, or brackets around what belongs together.")
    return "*"


def expression_of(tokens: Sequence[str]) -> Node:
    """Each name becomes a symbol, as it is printed. The text is only parsed."""
    names = {f"x{at}": token for at, token in enumerate(tokens) if is_name(token)}
    code = " ".join(f"x{at}" if is_name(token) else token for at, token in enumerate(tokens))

    def fault(start: int) -> CellError:
        at = code.count(" ", 0, start)
        return _unclear(tokens[max(at - 2, 0) : at + 3], "Is a name, a number or a sign missing?")

    def read(syntax: tree.Syntax) -> Node:
        match syntax:
            case tree.Number():
                return constant(syntax.value)
            case tree.Name() if syntax.name in names:
                return symbol(Kind.PARAMETER, names[syntax.name])
            case tree.Unary(operator="-"):
                return intern("negative", (read(syntax.operand),))
            case tree.Unary(operator="(" | "+"):
                return read(syntax.operand)
            case tree.Binary() if syntax.operator in _OPERATIONS:
                return intern(_OPERATIONS[syntax.operator], (read(syntax.left), read(syntax.right)))
            case tree.Call() if _FUNCTIONS.get(syntax.function) == len(syntax.arguments):
                operation = _OPERATIONS.get(syntax.function, syntax.function)
                return intern(operation, tuple(map(read, syntax.arguments)))
            case tree.Block(statements=(only,)):
                return read(only)
        raise fault(syntax.span.start)

    try:
        return read(parse(code))
    except ModelError as error:
        raise fault(error.span.start if error.span else 0) from None


def with_conditions(pieces: Sequence[str]) -> str:
    """One formula for "A if test, otherwise B", or for two equations whose tests are opposites."""
    if len(pieces) == 1:
        pieces = re.split(
            r",? (?:and )?(?=(?:otherwise|else),? \S)|, (?:and )?(?=.* (?:if |otherwise))", pieces[0]
        )
        if not re.search(r" (?:if|when|for) ", pieces[0]):
            return ", ".join(pieces)
    cases = [
        re.fullmatch(
            r"(.+?)(?:,? (?:if|when|for) ([^()]+)| \((?:if|when|for) ([^()]+)\))?", each.rstrip("., ")
        )
        for each in pieces
    ]
    values = [re.sub(r"^(?:otherwise|else),? |,? otherwise$", "", each[1]) for each in cases if each]
    tests = [each[2] or each[3] or "" for each in cases if each]
    if len(pieces) == 1:
        return pieces[0]
    if len(tests) == 2 and tests[0]:
        opposites = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "=1": "=0", "=0": "=1"}
        first, second = (re.sub(r"\s", "", each).replace("≤", "<=").replace("≥", ">=") for each in tests)
        opposite, count = re.subn(r"[<>]=?|=[01]$", lambda found: opposites[found[0]], first)
        is_rest = not second and re.search(r"\b(?:otherwise|else)\b", pieces[1])
        if is_rest or (count == 1 and opposite == second):
            return f"ifelse({tests[0]}, {values[0].rstrip('., ')}, {values[1]})"
    raise CellError(
        "name",
        "A parameter has one equation, or two with opposite conditions, such as “if AGE < 2” and “≥ 2”.",
    )
