"""The project: everything that the user has entered, as one immutable value.

Cells hold the text as it was typed. So a wrong entry is kept, can be undone and is saved, like any other.
`study.py` gives the text its meaning.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator

MAX_SUBJECTS = 100_000
MAX_SEED = 2**31 - 1

# The way from the project to one of its values, such as ("regimens", 0, "doses", 2, "amount").
Place = tuple[str | int, ...]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    def at(self, place: Place) -> Any:
        value: Any = self
        for step in place:
            value = value[step] if isinstance(step, int) else getattr(value, step)
        return value

    def having(self, place: Place, value: Any) -> Self:
        """A copy with one value replaced."""
        changed: Self = _replaced(self, place, value)
        return changed


def _replaced(whole: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    step, rest = place[0], place[1:]
    if isinstance(step, int):
        return (*whole[:step], _replaced(whole[step], rest, value), *whole[step + 1 :])
    return whole.model_copy(update={step: _replaced(getattr(whole, step), rest, value)})


class Row(Part):
    """A row of a table, with text in every cell."""

    @property
    def is_blank(self) -> bool:
        return not any(text.strip() for _, text in self)


class DoseRow(Row):
    time: str = ""
    amount: str = ""
    route: str = ""
    infusion: str = ""
    interval: str = ""
    count: str = ""
    start: str = ""


class CovariateRow(Row):
    name: str = ""
    value: str = ""


class Regimen(Part):
    name: str = "Regimen 1"
    doses: tuple[DoseRow, ...] = ()


class Refusal(Part):
    """An entry that could not go into the model text. It stays in its field until it is put right."""

    field: str  # "value", "cv", "sd", "variance" or "correlation".
    names: tuple[str, ...]
    text: str
    cause: str


class View(Part):
    output: str = ""
    bands: tuple[Literal[50, 80, 90, 95, 99], ...] = (50, 90)
    residual: bool = False
    individuals: bool = False
    log_axis: bool = False
    until: str = ""


class Project(Part):
    model: str
    regimens: tuple[Regimen, ...] = Field(default=(Regimen(),), min_length=1)
    sampling: str = ""
    covariates: tuple[CovariateRow, ...] = ()
    carry: Literal["locf", "nocb"] = "locf"
    subjects: int = Field(default=1000, ge=1, le=MAX_SUBJECTS)
    seed: int = Field(default=1, ge=0, le=MAX_SEED)
    keep: tuple[str, ...] = ()
    view: View = View()
    refusals: tuple[Refusal, ...] = ()

    @field_serializer("model")
    def _as_lines(self, text: str) -> list[str]:
        return text.split("\n")

    @field_validator("model", mode="before")
    @classmethod
    def _from_lines(cls, value: object) -> object:
        return (
            "\n".join(value)
            if isinstance(value, list) and all(isinstance(line, str) for line in value)
            else value
        )
