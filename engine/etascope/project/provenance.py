"""Where a model comes from and whom it is valid for, and notices for a use outside that."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from etascope.dosing.events import MODELLED_DURATION
from etascope.dosing.regimen import Series
from etascope.language.builder import structure_of
from etascope.language.model import Model
from etascope.language.units import split_unit
from etascope.population.columns import Column
from etascope.project.regimen_rows import Arm


def _range(model: Model, name: str) -> str:
    low, high = model.ranges[name]
    _, unit = split_unit(model.metadata.get(f"covariateData.{name}", ""))
    return f"{low:g} to {high:g} {unit}".strip()


def facts(model: Model) -> dict[str, str]:
    """What the text says of its source, units and range, under headings."""
    units = {"time": model.unit("time"), "doses": model.unit("dosing")}
    units |= {each.name: model.unit(each.name) for each in model.outputs}
    ranges = ", ".join(f"{name} {_range(model, name)}" for name in model.ranges)
    found: dict[str, list[str | None]] = {
        "Source": [model.metadata.get("reference"), model.metadata.get("note")],
        "Units": [", ".join(f"{name} in {unit}" for name, unit in units.items() if unit)],
        "Valid for": [ranges, model.metadata.get("covariateRangeSource")],
    }
    return {
        heading: " ".join(part.rstrip(".") + "." for part in parts if part)
        for heading, parts in found.items()
        if any(parts)
    }


def validity_notes(
    model: Model, arms: Sequence[Arm], covariates: Callable[[Arm], Mapping[str, Column]]
) -> Iterator[str]:
    yield from _absorption_notes(model, [each for arm in arms for each in arm.regimen.series])
    if not model.ranges:
        return
    plain = [arm for arm in arms if not arm.overrides]
    shared = list(_range_notes(model, covariates(plain[0]))) if plain else []
    yield from shared
    for arm in arms:
        if arm.overrides:
            yield from (
                f"{arm.name}: {note}" for note in _range_notes(model, covariates(arm)) if note not in shared
            )


def _range_notes(model: Model, covariates: Mapping[str, Column]) -> Iterator[str]:
    """A subject counts if their value is outside the range at any time."""
    for name, (low, high) in model.ranges.items():
        if name not in covariates or covariates[name].is_text:
            continue
        values = covariates[name].values
        outside = (values < low) | (values > high)
        subjects = outside.any(axis=0)
        if not subjects.any():
            continue
        found = np.unique(values[outside])
        limits = f"the range for which the model is valid, {_range(model, name)}"
        if subjects.all() and len(found) == 1:
            yield f"{name} of {found[0]:g} is outside {limits}."
        else:
            share = 100 * subjects.mean()
            amount = "under 0.1" if share < 0.1 else f"{share:.1f}".removesuffix(".0")
            yield f"{name} is outside {limits}, in {amount}% of subjects."


def _absorption_notes(model: Model, doses: Sequence[Series]) -> Iterator[str]:
    """Zero-order absorption happens only to the doses that ask for it."""
    structure = structure_of(model)
    if structure and structure.has_duration:
        entry = model.compartment_names.index(structure.entry)
        if any(each.count and each.compartment == entry and each.rate != MODELLED_DURATION for each in doses):
            shared = structure.entry == "central" and (structure.lag or structure.bioavailability)
            yield (
                "A dose whose infusion is not “Modelled duration” skips the zero-order absorption."
                + " The lag and F act on it all the same." * shared
            )
