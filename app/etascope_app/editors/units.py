"""The section in which the model's units of time, dose and outputs are declared."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtWidgets import QGridLayout

from etascope.language.edits.units import declare_unit
from etascope.language.model import Model
from etascope_app.session import Session
from etascope_app.widgets.basics import label
from etascope_app.widgets.fields import Field
from etascope_app.widgets.section import Section, is_standard

_TIP = (
    "The unit in which the model's numbers already are. Nothing is converted; to see another, "
    "use the plot's axis units."
)


class UnitSection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Units", tip="The units in which the model's numbers are written.")

    def shape(self, model: Model) -> Hashable:
        return tuple(output.name for output in model.outputs)

    def starts_open(self, model: Model) -> bool:
        return is_standard(model)

    def summary(self, model: Model) -> str:
        units = map(model.unit, ["time", "dosing", *(each.name for each in model.outputs)])
        return ", ".join(dict.fromkeys(filter(None, units))) or "not stated"

    def build(self, model: Model, grid: QGridLayout) -> None:
        for index, (of, title) in enumerate(
            [("time", "Time"), ("dosing", "Dose"), *((each.name, each.name) for each in model.outputs)]
        ):
            field = Field(f"{title} unit", _TIP)
            field.entered.connect(partial(self._declare, of))
            grid.addWidget(label(title), index // 2, 2 * (index % 2))
            grid.addWidget(field, index // 2, 2 * (index % 2) + 1)
            self.updates.append(partial(self._show, of, field))

    def _declare(self, of: str, unit: str) -> None:
        self.session.edit_model("state a unit", partial(declare_unit, of=of, unit=unit))

    @staticmethod
    def _show(of: str, field: Field, model: Model) -> None:
        field.show_value(model.unit(of))
