"""The correlations between random effects."""

from collections.abc import Hashable
from functools import partial
from itertools import combinations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from etascope.core.numbers import format_number
from etascope.language.meaning.captions import effect_caption, effect_subject, level_caption
from etascope.language.meaning.parameters import EffectView
from etascope.language.model import Model
from etascope.population.correlation import find_conflict
from etascope_app.editors.variability import effects_in_order
from etascope_app.session import Session
from etascope_app.widgets.basics import label
from etascope_app.widgets.section import Section, is_standard

_MOST_CORRELATED = 12
_MOST_IN_A_MATRIX = 6
_WIDEST_NAME = 52  # Pixels.


def _groups(model: Model) -> list[list[EffectView]]:
    """The random effects of each level that has several."""
    views = effects_in_order(model)
    levels = dict.fromkeys(view.level for view in views)
    return [group for level in levels if len(group := [each for each in views if each.level == level]) > 1]


def _correlation(first: str, second: str, model: Model) -> str:
    return format_number(round(model.correlation(first, second), 3) or 0, 3)


class CorrelationSection(Section):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "Correlations")

    def shape(self, model: Model) -> Hashable:
        return tuple((view.name, view.title) for group in _groups(model) for view in group)

    def starts_open(self, model: Model) -> bool:
        return is_standard(model)

    def summary(self, model: Model) -> str:
        stated = [
            f"{effect_subject(first)}–{effect_subject(second)} {value}"
            for group in _groups(model)
            for first, second in combinations(group, 2)
            if (value := _correlation(first.name, second.name, model)) != "0"
        ]
        return f"{len(stated)} pairs" if len(stated) > 2 else ", ".join(stated) or "none"

    def build(self, model: Model, grid: QGridLayout) -> None:
        for group in _groups(model):
            if group[0].level:
                caption = level_caption(group[0].level)
                grid.addWidget(label(caption[0].upper() + caption[1:], "muted"), grid.rowCount(), 0)
            self._add_group(grid, group)
        self.complaint(
            grid, lambda: "".join(each.cause for each in self.session.problems_in(("correlations",)))
        )

    def _add_group(self, outer: QGridLayout, views: list[EffectView]) -> None:
        grid = QGridLayout()
        grid.setSpacing(2)
        outer.addLayout(grid, outer.rowCount(), 0)
        if len(views) > _MOST_CORRELATED:
            grid.addWidget(
                label("There are too many to show. Edit them in the model text.", "muted", wrap=True)
            )
            return
        # Many or long names do not fit around a triangular matrix, so each pair then gets a row of its own.
        names = list(map(effect_subject, views))
        widest = max(map(self.fontMetrics().horizontalAdvance, names))
        is_listed = widest > _WIDEST_NAME or len(views) > _MOST_IN_A_MATRIX
        grid.setColumnStretch(0 if is_listed else len(views), 1)
        if not is_listed:
            grid.setColumnMinimumWidth(0, 42)
            for index, name in enumerate(names[1:]):
                grid.addWidget(label(name), index, 0)
                grid.addWidget(label(names[index]), len(views), index + 1, Qt.AlignmentFlag.AlignCenter)
        pairs: list[tuple[str, str]] = []
        for (left, first), (line, second) in combinations(enumerate(views), 2):
            pair, title = (
                (first.name, second.name),
                f"Correlation of {names[left]} and {effect_caption(second)}",
            )
            field = self.entry(
                title, "correlation", pair, partial(_correlation, *pair), f"{title}, from -1 to 1.", 5
            )
            if is_listed:
                grid.addWidget(label(f"{names[left]} and {names[line]}", wrap=True), len(pairs), 0)
                grid.addWidget(field, len(pairs), 1)
            else:
                grid.addWidget(field, line - 1, left + 1)
            pairs.append(pair)
        self.complaint(outer, self.refusal_of(*pairs))

    def flaw(self, names: tuple[str, ...]) -> str:
        if not self.session.model or not self.session.problems_in(("correlations",)):
            return ""
        block = self.session.model.effects[names[0]]
        conflict = find_conflict(block.names, block.correlations)
        return conflict.cause if conflict and set(names) in map(set, conflict.pairs) else ""
