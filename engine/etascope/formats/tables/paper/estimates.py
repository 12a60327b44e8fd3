"""A row's printed numbers as estimates, with a question wherever they could be meant in two ways."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, parse_number
from etascope.formats.tables.paper.cells import Figure, Figures, figures_in
from etascope.formats.tables.paper.rows import PaperRow
from etascope.language.meaning.parameters import variance_from_cv

VARIANCE, SD, CV = "a variance", "an SD", "a CV in percent"
USUALLY_SD = "usually sd"
EXACT_CV, ROOT_CV = "√(exp(ω²) − 1)", "√ω²"
_SPREAD_FIRST, _RSE_FIRST = "variability, and then any RSE", "an RSE, and then any variability"
_CROWDED = "It is not clear which number is which. Put each in its column."
_LEAST_PERCENT = 5  # A variance or an SD on the log scale is never this large, and a CV seldom smaller.


class CellError(EtascopeError):
    """A fault in one cell of a row."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


@dataclass(frozen=True)
class Question:
    """Something that the table leaves open. Without options, the answer is a number."""

    key: str
    text: str
    options: tuple[str, ...]
    answer: str  # Empty while it has neither an answer nor a default.


@dataclass(frozen=True)
class Estimate:
    value: float
    rse: float | None = None  # In percent.
    is_fixed: bool = False

    @property
    def remark(self) -> str:
        return ", fixed" if self.is_fixed else f", RSE {format_number(self.rse, 3)}%" if self.rse else ""


@dataclass(frozen=True)
class Printed:
    """A number with its precision, and the cell that each is in."""

    figure: Figure
    field: str
    precision: Figure | None = None
    is_fixed: bool = False


class Estimates:
    """Reads numbers, and collects the questions that arise. An open one gets its first option for now."""

    def __init__(self, rows: Sequence[PaperRow], answers: Mapping[str, str]) -> None:
        self._answers = answers
        self.questions: dict[str, Question] = {}
        self.is_waiting = False  # Whether anything read since it was last cleared hangs on an open question.
        cells = " ".join(f"{row.value} {row.precision} {row.variability}" for row in rows)
        self._has_points = bool(re.search(r"\d\.\d", cells))
        self._has_commas = bool(re.search(r"\d,(\d\d?|\d{4,})\b|\b0,\d", cells))
        self._usual_cv = next(filter(None, (cv_definition(row.name) for row in rows if not row.value)), "")

    def ask(self, key: str, text: str, options: Sequence[str] = (), default: str = "") -> str:
        answer = self._answers.get(key, "").strip()
        if not answer or (options and answer not in options):
            answer = default
        if key in self.questions and not self.questions[key].answer:
            answer = ""  # One row without a default leaves it open for all.
        self.questions[key] = Question(key, text, tuple(options), answer)
        self.is_waiting |= not answer
        return answer or (options[0] if options else "1")

    def number(self, text: str, field: str) -> float:
        """A comma groups thousands in a table with decimal points, and is decimal in one with others."""
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) and self._has_points != self._has_commas:
            text = text.replace(",", "" if self._has_points else ".")
        try:
            return parse_number(text if field == "value" else text.removeprefix("<"))
        except EtascopeError as error:
            raise CellError(field, str(error)) from None

    def printed(self, row: PaperRow) -> tuple[Printed | None, Printed | None, str]:
        """The row's value, its variability and its unit, wherever in the row each was typed."""
        value, precision, spread, of_spread = (
            _cell(row, field) for field in ("value", "precision", "variability", "variability_precision")
        )
        numbers = [each for each in value.figures if each.numbers]
        groups = [numbers[:1], [each for each in spread.figures if each.numbers]]
        unsure, owner = [], 0
        for figure in numbers[1:]:
            is_precision = figure.tag in ("rse", "se") or len(figure.numbers) == 2
            if figure.tag in ("cv", "sd", "variance", "iiv"):
                owner = 1
            elif not is_precision and not figure.is_bracketed:
                unsure.append(figure)
                owner = 1
                if (not groups[1] and self._is_precision_next(len(unsure), is_taken=len(groups[0]) > 1)) or (
                    groups[1] and len(groups[0]) == 1 and not precision.figures
                ):
                    owner = 0
            groups[owner].append(figure)
        found = []
        for first, own, beside, field in (
            (groups[0], value, precision, "value"),
            (groups[1], spread, of_spread, "variability"),
        ):
            group = [each for each in (*first, *beside.figures) if each.numbers and each.tag != "shrinkage"]
            is_crowded = sum(len(each.numbers) == 1 for each in group) > 2 or len(group) > 3
            if is_crowded or (unsure and field == "variability" and any(each.numbers[1:] for each in first)):
                raise CellError("value", _CROWDED)
            if group and (not first or len(first[0].numbers) > 1):
                raise CellError(field, "One number is needed here.")
            is_fixed = own.is_fixed or beside.is_fixed
            found.append(Printed(group[0], field, next(iter(group[1:]), None), is_fixed) if group else None)
        return found[0], found[1], row.unit.strip() or value.unit

    def _is_precision_next(self, count: int, *, is_taken: bool) -> bool:
        if is_taken or count > 1:
            return False
        return self.ask("order", "The number after a value is", (_SPREAD_FIRST, _RSE_FIRST)) == _RSE_FIRST

    def estimate(
        self, printed: Printed, convert: Callable[[float], float], *, is_sd: bool = False
    ) -> Estimate:
        """The converted number. Its standard error follows by the delta method."""
        number = self.number(printed.figure.numbers[0], printed.field)
        value, precision = convert(number), printed.precision
        field = "precision" if printed.field == "value" else "variability_precision"
        if not math.isfinite(value):
            raise CellError(printed.field, "That number is too large.")
        if precision is None or printed.is_fixed or not value or not number:
            return Estimate(value, None, printed.is_fixed)
        sizes = [self.number(each, field) for each in precision.numbers]
        if len(sizes) == 2:
            if not sizes[0] <= number <= sizes[1]:
                raise CellError(field, "The interval does not hold the value.")
            level = float(precision.tag[:2]) if precision.tag[:2].isdigit() else 95
            error = (sizes[1] - sizes[0]) / 2 / NormalDist().inv_cdf(0.5 + max(level, 1) / 200)
        elif sizes[0] < 0:
            raise CellError(field, "A standard error cannot be negative.")
        elif self._is_relative(precision):
            error = sizes[0] / 100 * abs(number)
            options = ("the printed number", "its variance")
            if (
                is_sd
                and self.ask("rse", "The RSE of a CV or an SD is that of", options, options[0]) == options[1]
            ):
                is_variance = convert(2 * number) > 2.000001 * value
                return Estimate(value, sizes[0] if is_variance else sizes[0] / 2)
        else:
            error = sizes[0]
        slope = (convert(number * (1 + 1e-6)) - convert(number * (1 - 1e-6))) / (2e-6 * number)
        return Estimate(value, 100 * abs(slope * error / value))

    def _is_relative(self, precision: Figure) -> bool:
        if precision.tag in ("se", "rse") or precision.is_percent:
            return precision.tag == "rse" or precision.is_percent
        options = ("an RSE in percent", "a standard error")
        return self.ask("precision", "A precision without % is", options) == options[0]

    def _scale(self, printed: Printed, stated: str, key: str, text: str, *, may_be_cv: bool) -> str:
        figure = printed.figure
        number = self.number(figure.numbers[0], printed.field)
        if number < 0:
            raise CellError(printed.field, "Variability cannot be negative.")
        own = "cv" if figure.is_percent else figure.tag if figure.tag in ("cv", "sd", "variance") else stated
        if own == "cv" and not may_be_cv:
            own = ""
        if own == "cv" and 0 < number < 1 and may_be_cv:
            options = ("a fraction", "in percent")
            is_fraction = self.ask("small", "A CV below 1 is", options) == options[0]
            return "fraction" if is_fraction else CV
        if own in ("cv", "sd", "variance"):
            if own != "cv" and may_be_cv and number >= _LEAST_PERCENT:
                raise CellError(
                    printed.field,
                    f"That is too large for {SD if own == 'sd' else VARIANCE}. For a CV, add %.",
                )
            return {"cv": CV, "sd": SD, "variance": VARIANCE}[own]
        if may_be_cv and number >= _LEAST_PERCENT:
            return CV
        return self.ask(key, text, (VARIANCE, SD), SD if own == USUALLY_SD else "")

    def variance(self, printed: Printed, stated: str) -> Estimate:
        """The variance of a random effect on the log scale."""
        scale = self._scale(printed, stated, "variability", "Variability without % is", may_be_cv=True)
        if scale == VARIANCE:
            return self.estimate(printed, float)
        if scale == SD:
            return self.estimate(printed, lambda sd: sd * sd, is_sd=True)
        percent = 1 if scale == CV else 100
        if self.ask("cv", "A CV stands for", (EXACT_CV, ROOT_CV), self._usual_cv) == EXACT_CV:
            return self.estimate(printed, lambda cv: variance_from_cv(cv * percent), is_sd=True)
        return self.estimate(printed, lambda cv: (cv * percent / 100) * (cv * percent / 100), is_sd=True)

    def residual_sd(self, printed: Printed, stated: str, factor: float | None) -> Estimate:
        """`factor` converts the unit of an additive error. A relative error has none."""
        key, text = (
            ("additive", "The additive error is") if factor else ("residual", "A relative error without % is")
        )
        scale = self._scale(printed, stated, key, text, may_be_cv=factor is None)
        if scale == VARIANCE:
            return self.estimate(printed, lambda variance: math.sqrt(variance) * (factor or 1))
        return self.estimate(printed, lambda sd: sd * (0.01 if scale == CV else factor or 1), is_sd=True)


def agree(first: float, second: float) -> bool:
    """Whether one number is the other, rounded to two digits or more."""
    digits = max(
        2, min(len(f"{abs(each):.9e}".partition("e")[0].rstrip("0")) - 1 for each in (first, second))
    )
    size = max(abs(first), abs(second))
    return not size or abs(first - second) <= 0.500001 * 10.0 ** (math.floor(math.log10(size)) + 1 - digits)


def _cell(row: PaperRow, field: str) -> Figures:
    found = figures_in(getattr(row, field))
    if getattr(row, field).endswith("?"):
        raise CellError(field, _CROWDED)
    if found is None:
        examples = {"value": "4.5", "variability": "30%, variance 0.09 or SD 0.3"}
        example = examples.get(field, "12%, SE 0.5, 95% CI 3.9 to 5.1, or fixed")
        raise CellError(field, f"“{getattr(row, field).strip()}” is not understood. Type it like {example}.")
    return found


def cv_definition(text: str) -> str:
    """The definition of a CV that a footnote gives, if any."""
    if not re.search(r"(?i)CV|coefficient of variation|IIV|BSV", text):
        return ""
    if re.search(r"(?i)(exp|\be ?\^?) ?[(\[]? ?(ω|omega|variance).{0,8}[-−–] ?1", text):
        return EXACT_CV
    return ROOT_CV if re.search(r"(?i)(√|sqrt|square root of)( the)? ?\(?(ω|omega|variance)", text) else ""
