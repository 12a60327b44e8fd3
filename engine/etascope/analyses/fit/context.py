"""What a page about one fit works from: the fit, the user's choices, and results that pages share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from etascope.analyses.answer import Answer, TextTable, Work
from etascope.analyses.fit.fits import fit_of
from etascope.estimation.diagnostics.residuals import Diagnostics, diagnose
from etascope.estimation.fit import Fit
from etascope.estimation.results import FitResult
from etascope.estimation.summary import EstimateRow, summarise
from etascope.figures.drawing import Drawing
from etascope.language.meaning.captions import estimate_captions
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.language.unit_labels import with_unit
from etascope.project.document import KeptFit, Project


def page_answer(
    sentence: str, conclusion: str, *, table: TextTable | None = None, drawing: Drawing | None = None
) -> Answer:
    """A page shows a table or a drawing. Its conclusion says how to read it."""
    return Answer(
        sentence=sentence,
        conclusion=conclusion,
        tables=(table,) if table else (),
        figures=(drawing,) if drawing else (),
    )


@dataclass(frozen=True)
class Control:
    """Something that the user may choose on a page. A switch that is on has a value."""

    kind: Literal["choice", "switch", "field"]
    name: str
    tip: str
    value: str
    options: tuple[str, ...] = ()


@dataclass
class PageContext:
    """A kept fit and the user's choices. Each choice that a page reads is added to `controls`."""

    project: Project
    kept: KeptFit
    work: Work
    chosen: Mapping[str, str] = field(default_factory=dict)
    controls: list[Control] = field(default_factory=list)

    def choice(self, name: str, tip: str, options: Sequence[str]) -> str:
        value = self.chosen[name] if self.chosen.get(name) in options else options[0]
        self.controls.append(Control("choice", name, tip, value, tuple(options)))
        return value

    def switch(self, name: str, tip: str) -> bool:
        self.controls.append(Control("switch", name, tip, self.chosen.get(name, "")))
        return bool(self.controls[-1].value)

    def text_field(self, name: str, tip: str) -> str:
        self.controls.append(Control("field", name, tip, self.chosen.get(name, "").strip()))
        return self.controls[-1].value

    def output(self) -> int:
        names = [each.name for each in self.model.outputs]
        return names.index(self.choice("Output", "The output to draw.", names)) if len(names) > 1 else 0

    def output_title(self, output: int, wording: str = "") -> str:
        name = self.model.outputs[output].name
        return with_unit(wording or name, self.model.unit(name))

    @property
    def name(self) -> str:
        return self.kept.name

    @property
    def result(self) -> FitResult:
        return self.kept.result

    @cached_property
    def model(self) -> Model:
        return parse_model(self.result.model)

    @cached_property
    def fit(self) -> Fit:
        return fit_of(self.project, self.kept)

    @cached_property
    def estimates(self) -> dict[str, EstimateRow]:
        captions = estimate_captions(self.model)
        return {
            row.name: replace(row, title=captions.get(row.name, row.title)) for row in summarise(self.result)
        }

    @cached_property
    def diagnostics(self) -> Diagnostics:
        result = self.result
        return self.work.cache.get(
            ("diagnostics", self.kept.data, result.model, result.options, result.estimates),
            lambda: diagnose(self.fit, self.work.progress),
            lambda found: 10 * len(found.residuals.row),
        )
