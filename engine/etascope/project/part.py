"""The immutable parts of which a project is made, and the places of their values."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

# The path from the project to one of its values, such as ("regimens", 0, "doses", 2, "amount").
Place = tuple[str | int, ...]


class ProjectPart(BaseModel):
    """The base class of the project and its immutable parts, whose values are addressed by a `Place`."""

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


class Row(ProjectPart):
    """A row of a table, with text in every cell."""

    @property
    def is_blank(self) -> bool:
        return not any(text.strip() for _, text in self)
