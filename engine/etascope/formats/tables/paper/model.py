"""The model that a parameter table gives, and how each of its rows was read."""

from dataclasses import dataclass, field

from etascope.formats.tables.paper.estimates import Estimate, Question
from etascope.language.edits.covariates import EffectForm

RESIDUALS = {"prop": "Proportional error", "add": "Additive error", "lnorm": "Log-normal error"}


@dataclass(frozen=True)
class Effect:
    form: EffectForm
    reference: float
    size: Estimate  # For a category, the ratio. For maturation, the Hill coefficient.
    half: Estimate | None = None  # The age at which maturation is half complete.


@dataclass(frozen=True)
class Coefficient:
    """A row's number in a formula, as it is printed."""

    name: str
    label: str
    unit: str
    estimate: Estimate


@dataclass(frozen=True)
class PaperFormula:
    code: str  # Model text. It starts with {typical} if it is the typical value times factors.
    coefficients: tuple[Coefficient, ...]
    covariates: dict[str, float]  # Each with its starting value.


@dataclass
class PaperModel:
    """The table's numbers in mg, L and `time_unit`, under the builder's names."""

    time_unit: str = "h"
    concentration_unit: str = ""  # The table's own, if it has one.
    values: dict[str, Estimate] = field(default_factory=dict)
    variances: dict[tuple[str, str], Estimate] = field(default_factory=dict)  # By parameter and level.
    correlations: dict[tuple[str, str], float] = field(default_factory=dict)
    residuals: dict[str, Estimate] = field(default_factory=dict)  # SDs.
    effects: dict[tuple[str, str], Effect] = field(default_factory=dict)  # By parameter and covariate.
    formulas: dict[str, PaperFormula] = field(default_factory=dict)  # By parameter.
    covariate_units: dict[str, str] = field(default_factory=dict)  # Those that the table states.
    do_sds_add: bool = False

    def is_in_formula(self, variable: str, covariate: str) -> bool:
        return variable in self.formulas and covariate in self.formulas[variable].covariates


@dataclass(frozen=True)
class RowReading:
    text: str = ""
    fault: str = ""  # The field of the row that must change before the table can be used.
    is_used: bool = False
    is_waiting: bool = False  # For the answer to a question.


@dataclass(frozen=True)
class PaperReading:
    model: PaperModel
    rows: tuple[RowReading, ...]
    questions: tuple[Question, ...]
    problems: tuple[str, ...]  # The model is whole if there are none.

    @property
    def roles(self) -> list[str]:
        """What a row can be said to be."""
        names = ["CL", "Vc", "Q", "Vp", "Q2", "Vp2", "ka", "Tlag", "F", "Vmax", "Km", "Tk0", "MTT", "Ntr"]
        names += ["ke", "k12", "k21"]
        present = [title_of(name) for name in self.model.values]
        kinds = ("Variability of", "IOV of", "Covariate effect on")
        return [*names, *(f"{kind} {name}" for kind in kinds for name in present), *RESIDUALS.values()]


def title_of(variable: str) -> str:
    return {"Foral": "F"}.get(variable, variable)
