"""The units in which results are shown. They change no number beyond its unit."""

from dataclasses import dataclass

from etascope.language.model import Model
from etascope.project.reading.problems import CellReader
from etascope.project.reading.quantities import conversion, units_like


def shown_unit(own: str, wanted: str) -> tuple[str, float]:
    """The unit to show, and the factor to it. A wanted unit that does not suit this quantity is not used."""
    return (wanted, conversion(own, wanted)) if wanted and wanted in units_like(own) else (own, 1.0)


@dataclass(frozen=True)
class DisplayUnits:
    time: str
    time_factor: float
    output: str
    output_factor: float

    @classmethod
    def of(cls, model: Model, output: int, time_unit: str = "", output_unit: str = "") -> "DisplayUnits":
        own = model.unit(model.outputs[output].name)
        return cls(*shown_unit(model.unit("time"), time_unit), *shown_unit(own, output_unit))


def read_output(cells: CellReader, model: Model) -> int:
    """The output that is in view."""
    names, chosen = [output.name for output in model.outputs], cells.project.view.output
    return names.index(chosen) if chosen in names else 0


def read_display(cells: CellReader, model: Model, output: int) -> DisplayUnits:
    return DisplayUnits.of(model, output, cells.project.view.time_unit, cells.project.view.output_unit)
