"""Population parameters and residual error: a slider and a field for each number."""

import math
from collections.abc import Hashable
from functools import partial

from PySide6.QtWidgets import QGridLayout

from etascope.core.numbers import format_number
from etascope.language.edits.residuals import residual_of, set_residual
from etascope.language.meaning.captions import covariate_roles, parameter_captions
from etascope.language.meaning.parameters import ParameterView, Scale, describe_parameters
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.observation.registry import ERROR_FORMS
from etascope.project.document import ValueRow
from etascope_app.session import Session
from etascope_app.widgets.basics import explained, label
from etascope_app.widgets.fields import Choice, NamedField
from etascope_app.widgets.section import Section, is_standard
from etascope_app.widgets.slider import SliderRange, ValueSlider
from etascope_app.widgets.tried_choice import TriedChoice


def _shown(view: ParameterView) -> float:
    """The value in the field. A proportional error is shown in percent."""
    return view.value * 100 if view.error_term == "prop" else view.value


def _title(model: Model, view: ParameterView) -> str:
    """A residual error's rows stand under their output, so the term's own title is enough."""
    return (view.error_argument.title if view.error_argument else "") or parameter_captions(model)[view.name]


def _reach(view: ParameterView) -> SliderRange:
    """The range of the parameter's slider."""
    value, factor = _shown(view), 100 if view.error_term == "prop" else 1
    if view.scale is Scale.LOGIT:
        reach = SliderRange(0.001, 0.999)
    elif (view.lower, view.upper) == (0, 1):
        reach = SliderRange(0, factor)
    elif view.error_term and not (view.error_argument and view.error_argument.is_positive):
        reach = SliderRange(0, max(100, 2 * value) if view.error_term == "prop" else 4 * value or 1)
    elif 1e-200 < value < 1e200:
        reach = SliderRange(value / 10, value * 10, logarithmic=True)
    else:
        reach = (
            SliderRange(-3 * abs(value) or -1, 3 * abs(value) or 1)
            if math.isfinite(value)
            else SliderRange(0, 1)
        )
    return SliderRange(
        max(reach.low, view.lower * factor), min(reach.high, view.upper * factor), reach.logarithmic
    )


class SliderSection(Section):
    widest_name = 130  # Pixels.

    def add_parameter(self, grid: QGridLayout, model: Model, view: ParameterView, role: str = "") -> None:
        names, title = (view.name,), _title(model, view)
        tip = " ".join(
            filter(None, [view.description and f"{view.description}.", f"In the text: {view.name}."])
        )
        slider = ValueSlider(self.session, title, tip)
        field = self.entry(
            title,
            "value",
            names,
            lambda model: format_number(_shown(describe_parameters(model)[view.name]), 5),
            tip,
            7,
        )
        unit = label("%" if view.error_term == "prop" else view.unit, "muted")
        slider.moved.connect(partial(self.enter, title, "value", names, sliding=True))
        line = self.begin_row(grid, title, tip, self.widest_name, role)
        for place, widget in enumerate((slider, field, unit), start=1):
            grid.addWidget(widget, line, place)
        grid.setColumnStretch(1, 1)
        self.complaint(grid, self.refusal_of(names))

        def update(model: Model) -> None:
            now = describe_parameters(model)[view.name]
            slider.show_value(_shown(now), _reach(now))

        self.updates.append(update)


def shape_of(model: Model, views: list[ParameterView]) -> tuple[Hashable, ...]:
    """All about these parameters but their values. The rows are built again when it changes."""
    return tuple(
        (
            v.name,
            _title(model, v),
            v.unit,
            v.description,
            v.scale,
            v.lower,
            v.upper,
            v.error_term,
            v.error_argument,
            v.output,
        )
        for v in views
    )


def _views(model: Model, output: str = "") -> list[ParameterView]:
    """An output's residual parameters; or the structural ones, without the sizes of covariate effects."""
    views, sizes = describe_parameters(model).values(), covariate_roles(model)
    return [view for view in views if view.output == output and view.name not in sizes]


def _error_in_words(model: Model, index: int) -> str:
    """Such as "22.7% + 3.4 mg/L"."""
    output = model.outputs[index]
    form, views = residual_of(output), _views(model, output.name)
    sizes = [
        f"{format_number(_shown(view), 3)}{'%' if view.error_term == 'prop' else f' {view.unit}'}".strip()
        for view in views
    ]
    if views and all(view.error_term in ("add", "prop") for view in views):
        return " + ".join(sizes)
    return ", ".join([form.label if form else "as in the text", *sizes])


class ParameterSection(SliderSection):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Parameters")

    def shape(self, model: Model) -> Hashable:
        return shape_of(model, _views(model))

    def starts_open(self, model: Model) -> bool:
        return True

    def summary(self, model: Model) -> str:
        return ", ".join(_title(model, view) for view in _views(model))

    def build(self, model: Model, grid: QGridLayout) -> None:
        for view in _views(model):
            self.add_parameter(grid, model, view)


class ResidualSection(SliderSection):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Residual error")

    def shape(self, model: Model) -> Hashable:
        return tuple(
            (output.name, model.unit(output.name), shape_of(model, _views(model, output.name)))
            for output in model.outputs
        )

    def starts_open(self, model: Model) -> bool:
        return is_standard(model)

    def summary(self, model: Model) -> str:
        named = len(model.outputs) > 1
        return "; ".join(
            f"{output.name if named else ''} {_error_in_words(model, index)}".strip()
            for index, output in enumerate(model.outputs)
        )

    def build(self, model: Model, grid: QGridLayout) -> None:
        for index, output in enumerate(model.outputs):
            suffix = f" of {output.name}" if len(model.outputs) > 1 else ""
            form = TriedChoice(
                f"Residual error{suffix}",
                "How a measurement scatters around the subject's true value.",
                ERROR_FORMS,
                partial(self._with_form, index),
            )
            form.setPlaceholderText("As in the model text")
            form.chosen.connect(partial(self._choose, index))
            line = grid.rowCount()
            grid.addWidget(label(output.name), line, 0)
            grid.addWidget(form, line, 1, 1, 3)
            grid.setColumnStretch(1, 1)
            self.updates.append(partial(self._show_form, form, index))
            for view in _views(model, output.name):
                self.add_parameter(grid, model, view)
            tip = (
                "The limit of quantification. Observations below it are flagged as BLQ and CENS, "
                "and keep their value."
            )
            limit = NamedField(
                self.session, ("limits",), ValueRow(), output.name, "value", f"LLOQ{suffix}", tip, 7
            )
            line = grid.rowCount()
            grid.addWidget(explained("LLOQ", tip), line, 0)
            grid.addWidget(limit, line, 2)
            grid.addWidget(label(model.unit(output.name), "muted"), line, 3)

    @staticmethod
    def _show_form(form: Choice, index: int, model: Model) -> None:
        chosen = residual_of(model.outputs[index])
        form.show_value(chosen.label if chosen else "")

    def _with_form(self, index: int, text: str) -> Model:
        assert self.session.model
        return parse_model(set_residual(self.session.model, index, ERROR_FORMS[text]))

    def _choose(self, index: int, text: str) -> None:
        self.session.edit_model(
            "change the residual error", lambda model: set_residual(model, index, ERROR_FORMS[text])
        )
