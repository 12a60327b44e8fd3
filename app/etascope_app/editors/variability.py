"""Random effects and their correlations."""

import math
from collections.abc import Hashable
from functools import partial
from itertools import combinations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QMenu

from etascope.core.numbers import format_number
from etascope.language.edits.variability import add_effect, remove_effect, set_distribution
from etascope.language.meaning.individual import effect_titles
from etascope.language.meaning.parameters import (
    Distribution,
    EffectView,
    cv_from_variance,
    describe_effects,
    describe_parameters,
)
from etascope.language.model import Model
from etascope.population.correlation import find_conflict
from etascope.project.reading.population_rows import covariate_names
from etascope_app.glossary import SECTIONS
from etascope_app.session import Session
from etascope_app.widgets.basics import (
    IconButton,
    add_item,
    as_caption,
    explained,
    label,
    menu_button,
    with_menu,
)
from etascope_app.widgets.section import Section
from etascope_app.widgets.slider import SliderRange, ValueSlider

_MEASURES = {
    "cv": (
        "CV %",
        cv_from_variance,
        "The coefficient of variation, the parameter's SD as a percentage of its mean: "
        "100 × sqrt(exp(variance) − 1).",
    ),
    "sd": ("SD", math.sqrt, "The standard deviation of the random effect (omega)."),
    "variance": (
        "Variance",
        float,
        "The variance of the random effect (omega squared), as in the model text.",
    ),
}
_MOST_CORRELATED = 12
_WIDEST_NAME = 64  # Pixels.


class VariabilitySection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Variability", menu_button("Add", "Add a random effect", self._offer))

    def shape(self, model: Model) -> Hashable:
        return (
            "effects",
            *((view.name, view.title, view.distribution, view.level) for view in _in_order(model)),
        )

    def build(self, model: Model, grid: QGridLayout) -> None:
        views = _in_order(model)
        if not views:
            grid.addWidget(
                label("All subjects are alike. Add a random effect to spread them.", "muted", wrap=True), 0, 0
            )
            return
        for place, (title, _, tip) in enumerate(_MEASURES.values(), start=2):
            grid.addWidget(explained(title, tip, "muted"), 0, place, Qt.AlignmentFlag.AlignCenter)
        grid.setColumnStretch(1, 1)
        for view in views:
            self._add_effect(grid, view)
        for level in dict.fromkeys(view.level for view in views):
            self._add_correlations(grid, [view for view in views if view.level == level])
        self.complaint(
            grid, lambda: "".join(each.cause for each in self.session.problems_in(("correlations",)))
        )

    def _add_effect(self, grid: QGridLayout, view: EffectView) -> None:
        names, has_cv = (view.name,), view.distribution is Distribution.LOG_NORMAL
        about = f"The random effect {view.name} in the text. The parameter is {view.distribution}."
        line = self.begin_row(grid, view.title, about, _WIDEST_NAME)
        slider = ValueSlider(self.session, f"{view.title} variability", about)
        slider.moved.connect(
            partial(self.enter, f"{view.title} variability", "cv" if has_cv else "sd", names, sliding=True)
        )
        grid.addWidget(slider, line, 1)
        for place, (field, (title, _, tip)) in enumerate(_MEASURES.items(), start=2):
            if field != "cv" or has_cv:
                value = partial(_measure, field, view.name)
                grid.addWidget(
                    self.entry(f"{view.title} {title}", field, names, value, tip, 4 if field == "cv" else 6),
                    line,
                    place,
                )
        grid.addWidget(
            with_menu(
                IconButton("dots-three-vertical-bold", f"Options for {view.title}"),
                partial(self._options, view),
            ),
            line,
            5,
        )
        self.complaint(grid, self.refusal_of(names))

        def update(model: Model) -> None:
            value = (cv_from_variance if has_cv else math.sqrt)(model.variance(view.name))
            slider.show_value(value, SliderRange(0, max(150, 1.5 * value) if has_cv else 3 * value or 1))

        self.updates.append(update)

    def _add_correlations(self, outer: QGridLayout, views: list[EffectView]) -> None:
        if len(views) < 2:
            return
        grid = QGridLayout()
        grid.setSpacing(4)
        outer.addWidget(
            explained("Correlations", SECTIONS["Correlations"], "muted"), outer.rowCount(), 0, 1, -1
        )
        outer.addLayout(grid, outer.rowCount(), 0, 1, -1)
        if len(views) > _MOST_CORRELATED:
            grid.addWidget(
                label("There are too many to show. Edit them in the model text.", "muted", wrap=True)
            )
            return
        # Long names do not fit around a triangular matrix, so each pair then gets a row of its own.
        is_listed = any(self.fontMetrics().horizontalAdvance(view.title) > _WIDEST_NAME for view in views)
        grid.setColumnStretch(0 if is_listed else len(views), 1)
        if not is_listed:
            grid.setColumnMinimumWidth(0, 42)
            for index, view in enumerate(views[1:]):
                grid.addWidget(label(view.title), index, 0)
                grid.addWidget(label(views[index].title), len(views), index + 1, Qt.AlignmentFlag.AlignCenter)
        pairs: list[tuple[str, str]] = []
        for (left, first), (line, second) in combinations(enumerate(views), 2):
            names, pair = (first.name, second.name), f"{first.title} and {second.title}"
            title = f"Correlation of {pair}"
            field = self.entry(
                title, "correlation", names, partial(_correlation, *names), f"{title}, from -1 to 1.", 5
            )
            if is_listed:
                grid.addWidget(label(pair, wrap=True), len(pairs), 0)
                grid.addWidget(field, len(pairs), 1)
            else:
                grid.addWidget(field, line - 1, left + 1)
            pairs.append(names)
        self.complaint(outer, self.refusal_of(*pairs))

    def flaw(self, names: tuple[str, ...]) -> str:
        if len(names) < 2 or not self.session.model or not self.session.problems_in(("correlations",)):
            return ""
        block = self.session.model.effects[names[0]]
        conflict = find_conflict(block.names, block.correlations)
        return conflict.cause if conflict and set(names) in map(set, conflict.pairs) else ""

    def _offer(self, menu: QMenu) -> None:
        model = self.session.model
        assert model
        self._offer_level(menu, model, "")
        menu.addSeparator()
        covariates = [
            name for name in covariate_names(self.session.project, model) if name not in model.covariates
        ]
        for level in dict.fromkeys(
            ["OCC", *(block.level for block in model.blocks if block.level), *covariates]
        ):
            self._offer_level(
                menu.addMenu(as_caption("Between occasions" if level == "OCC" else f"By {level}")),
                model,
                level,
            )
        menu.addAction("For sites or batches, add that covariate first").setEnabled(False)

    def _offer_level(self, menu: QMenu, model: Model, level: str) -> None:
        varying = {view.variable for view in describe_effects(model).values() if view.level == level}
        for name, title in effect_titles(model).items():
            variable = describe_parameters(model)[name].variable
            if title not in varying and not (variable and variable in varying):
                change = partial(add_effect, parameter=name, level=level)
                add_item(menu, title, partial(self.session.edit_model, f"add variability to {title}", change))

    def _options(self, view: EffectView, menu: QMenu) -> None:
        for distribution in (Distribution.LOG_NORMAL, Distribution.NORMAL, Distribution.LOGIT_NORMAL):
            change = partial(set_distribution, effect=view.name, distribution=distribution)
            act = partial(self.session.edit_model, f"make {view.title} {distribution}", change)
            add_item(menu, distribution.capitalize(), act, checked=distribution is view.distribution)
        menu.addSeparator()
        add_item(
            menu,
            "Remove",
            partial(self.session.edit_model, f"remove {view.name}", partial(remove_effect, effect=view.name)),
        )


def _in_order(model: Model) -> list[EffectView]:
    """The random effects in the order of their parameters.

    Their order in the text is not used, because it changes when a correlation joins two blocks.
    """
    places = {
        view.variable: index
        for index, view in enumerate(describe_parameters(model).values())
        if view.variable
    }
    return sorted(
        describe_effects(model).values(),
        key=lambda view: (view.level, places.get(view.variable, math.inf), view.name),
    )


def _measure(field: str, effect: str, model: Model) -> str:
    return format_number(_MEASURES[field][1](model.variance(effect)), 3 if field == "cv" else 4)


def _correlation(first: str, second: str, model: Model) -> str:
    return format_number(round(model.correlation(first, second), 3) or 0, 3)
