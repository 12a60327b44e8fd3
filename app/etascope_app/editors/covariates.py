"""Sections on covariates: those that are missing, their effects, and the levels of variability."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton

from etascope.language.edits.covariates import EffectForm, covariate_effects, remove_covariate_effect
from etascope.language.meaning.individual import effect_titles
from etascope.language.model import Model
from etascope.population.effects import Reading, readings
from etascope.project.document import LevelRow
from etascope.project.edits import model as edits
from etascope.project.edits.covariate_effects import CovariateReference, usual_reference, with_effect
from etascope.project.reading.population_rows import (
    BY_DOSE,
    BY_TIME,
    FROM_COLUMN,
    covariate_names,
    default_rule,
)
from etascope_app.editors.study_data import use_study_covariates
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, IconButton, button, label, row
from etascope_app.widgets.fields import Choice, Field, NamedField
from etascope_app.widgets.section import Section

_LEVELS = ("population", "levels")
_REFERENCE_TIP = (
    "The covariate's value at which the parameter is as its slider says; for maturation, half of that. "
    "Empty takes the one shown: the model's own, or a standard adult's."
)


def _from_data(session: Session) -> QPushButton:
    take = partial(use_study_covariates, session)
    return button("Take covariates from the study data", take, tip="Draw subjects from the study's own.")


class MissingSection(Section):
    """Lists the names that the model uses but nothing defines, and offers to add them as covariates."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Names without a value")

    def _names(self) -> tuple[str, ...]:
        return tuple(str(problem.place[1]) for problem in self.session.problems_in(("covariate",)))

    def shape(self, model: Model) -> Hashable:
        names = self._names()
        return names and (names, bool(self.session.project.data.lines))

    def build(self, model: Model, grid: QGridLayout) -> None:
        grid.addWidget(label(", ".join(self._names()), "error", wrap=True), 0, 0)
        grid.addLayout(
            row(
                button("Add as covariates", self._add, tip="Then give each a value under Population."),
                STRETCH,
            ),
            1,
            0,
        )

        if self.session.project.data.lines:
            grid.addLayout(row(_from_data(self.session), STRETCH), 2, 0)

    def _add(self) -> None:
        self.session.edit("add covariates", edits.add_missing_covariates)
        for problem in self.session.problems_in(("population", "covariates"))[:1]:
            self.session.reveal.emit(problem)


class CovariateEffectSection(Section):
    """Lists the model's covariate effects, with controls to add and remove them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Covariate effects")
        self._covariate = Choice("Covariate", "Add covariates to the table above first.")
        self._parameter = Choice("On parameter", "The parameter that the covariate changes.")
        self._form = Choice(
            "Form", "Allometric fixes the exponent at 0.75, 1 or -0.25, by the parameter's unit.", EffectForm
        )
        self._reference = Field("Reference", _REFERENCE_TIP, 6)
        self._form.chosen.connect(self._show_reference)
        self._covariate.chosen.connect(self._suggest)
        session.replaced.connect(self._reference.clear)
        session.replaced.connect(lambda: self._form.show_value(EffectForm.POWER))
        self._add = button("Add", self._add_effect, tip="Its size then appears among the parameters.")
        self._add.setAccessibleName("Add a covariate effect")
        parts = (
            self._covariate,
            label("on"),
            self._parameter,
            self._form,
            label("at"),
            self._reference,
            self._add,
        )
        self._take = _from_data(session)
        self.below(row(*parts, STRETCH, spacing=4))
        self.below(row(self._take, STRETCH))

    def shape(self, model: Model) -> Hashable:
        return "effects", *((each.variable, each.text) for each in covariate_effects(model))

    def build(self, model: Model, grid: QGridLayout) -> None:
        for index, effect in enumerate(covariate_effects(model)):
            remove = partial(
                self.session.edit_model,
                "remove a covariate effect",
                partial(remove_covariate_effect, index=index),
            )
            grid.addWidget(label(f"{effect.variable} × {effect.text}", wrap=True), index, 0)
            grid.addWidget(
                IconButton("trash", f"Remove {effect.text} from {effect.variable}", remove), index, 1
            )
        grid.setColumnStretch(0, 1)
        self.updates.append(self._update)

    def _update(self, model: Model) -> None:
        titles = list(effect_titles(model).values())
        self._covariate.offer(covariate_names(self.session.project, model))
        self._parameter.offer(titles)
        self._take.setVisible(bool(self.session.project.data.lines) and not self._covariate.count())
        self._add.setEnabled(bool(self._covariate.count() and titles))
        self._show_reference()

    def _suggest(self, name: str) -> None:
        self._reference.clear()
        self._form.show_value(EffectForm.CATEGORICAL if self._usual().categories else EffectForm.POWER)
        self._show_reference()

    def _show_reference(self, *_: object) -> None:
        self._reference.setPlaceholderText(self._usual().value or "type")

    def _usual(self) -> CovariateReference:
        study = self.session.checked.study
        if study is None:
            return CovariateReference()
        form = EffectForm(self._form.currentText())
        return usual_reference(study.model, study.reference.population, self._covariate.currentText(), form)

    def _add_effect(self) -> None:
        usual, covariate = self._usual(), self._covariate.currentText()
        change = partial(
            with_effect,
            title=self._parameter.currentText(),
            covariate=covariate,
            form=EffectForm(self._form.currentText()),
            reference=CovariateReference(self._reference.text().strip() or usual.value, usual.categories),
        )
        self.session.edit_model(f"add an effect of {covariate}", change)


class LevelSection(Section):
    """For each level of variability, such as OCC: where its values come from, and who shares a draw."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Levels")

    def shape(self, model: Model) -> Hashable:
        return tuple(readings(model, {}))

    def build(self, model: Model, grid: QGridLayout) -> None:
        for level in readings(model, {}):
            rule = Choice(
                f"{level} values", "Where the column's values come from.", (BY_DOSE, BY_TIME, FROM_COLUMN)
            )
            reading = Choice(
                f"{level} reading",
                "Whether a draw is a subject's own, or shared by all with that value.",
                Reading,
            )
            tip = "By dose: the doses in each. By time: the length of each, or the times at which they start."
            spacing = NamedField(self.session, _LEVELS, LevelRow(), level, "spacing", f"{level} spacing", tip)
            spacing.setMinimumWidth(40)
            rule.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            rule.setMinimumContentsLength(8)
            rule.chosen.connect(partial(self._set, level, "rule"))
            reading.chosen.connect(partial(self._set, level, "reading"))
            meaning = label(role="muted", wrap=True)
            grid.addLayout(row(label(level), rule, spacing, reading, spacing=4), grid.rowCount(), 0)
            grid.addWidget(meaning, grid.rowCount(), 0)
            self.updates.append(partial(self._update, level, rule, spacing, reading, meaning))
        self.complaint(grid, lambda: "".join(each.cause for each in self.session.problems_in(_LEVELS)[:1]))

    def _set(self, level: str, cell: str, text: str) -> None:
        self.session.edit(
            f"change {level}",
            lambda project: edits.set_named(project, _LEVELS, LevelRow(), level, **{cell: text}),
        )

    def _update(
        self, level: str, rule: Choice, spacing: Field, reading: Choice, meaning: QLabel, model: Model
    ) -> None:
        project = self.session.project
        stated = next((each for each in project.population.levels if each.name == level), LevelRow())
        in_force = Reading(stated.reading) if stated.reading in list(Reading) else readings(model, {})[level]
        rule.show_value(stated.rule or default_rule(level, covariate_names(project, model)))
        spacing.setVisible(rule.currentText() != FROM_COLUMN)
        spacing.setPlaceholderText("1 dose" if rule.currentText() == BY_DOSE else "24")
        reading.show_value(in_force)
        meaning.setText(in_force.describe(level))
