"""What a page about a fit is given, and what it gives: plain values, which the window reads without scipy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from etascope.analyses.answer import TextTable
from etascope.analyses.fit.fits import fit_of
from etascope.core.cache import Cache
from etascope.core.progress import Progress
from etascope.estimation.results import Result
from etascope.figures.drawing import Drawing
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.language.unit_labels import with_unit
from etascope.project.document import KeptFit, Project

if TYPE_CHECKING:
    from etascope.estimation.diagnostics.residuals import Diagnostics
    from etascope.estimation.fit import Fit
    from etascope.estimation.summary import EstimateRow


@dataclass(frozen=True)
class FitPage:
    caption: str = ""
    table: TextTable | None = None
    drawing: Drawing | None = None


@dataclass(frozen=True)
class Control:
    """Something that the user may choose on a page. A switch that is on has a value."""

    kind: Literal["choice", "switch", "field"]
    name: str
    tip: str
    value: str
    options: tuple[str, ...] = ()


@dataclass
class Inquiry:
    """A kept fit and the user's choices. A page asks for each choice, and so states which controls it has."""

    cache: Cache
    project: Project
    kept: KeptFit
    progress: Progress
    chosen: Mapping[str, str] = field(default_factory=dict)
    controls: list[Control] = field(default_factory=list)

    def choice(self, name: str, tip: str, options: Sequence[str]) -> str:
        value = self.chosen[name] if self.chosen.get(name) in options else options[0]
        self.controls.append(Control("choice", name, tip, value, tuple(options)))
        return value

    def switch(self, name: str, tip: str) -> bool:
        self.controls.append(Control("switch", name, tip, self.chosen.get(name, "")))
        return bool(self.controls[-1].value)

    def entry(self, name: str, tip: str) -> str:
        self.controls.append(Control("field", name, tip, self.chosen.get(name, "").strip()))
        return self.controls[-1].value

    def output(self) -> int:
        names = [each.name for each in self.model.outputs]
        return names.index(self.choice("Output", "The output to draw.", names)) if len(names) > 1 else 0

    def titled(self, output: int, lead: str = "") -> str:
        name = self.model.outputs[output].name
        return with_unit(lead or name, self.model.unit(name))

    @property
    def result(self) -> Result:
        return self.kept.result

    @cached_property
    def model(self) -> Model:
        return parse_model(self.result.model)

    @cached_property
    def fit(self) -> "Fit":
        return fit_of(self.project, self.kept)

    @cached_property
    def lines(self) -> "dict[str, EstimateRow]":
        from etascope.estimation.summary import summarise

        return {line.name: line for line in summarise(self.result)}

    @cached_property
    def diagnostics(self) -> "Diagnostics":
        from etascope.estimation.diagnostics.residuals import diagnose

        result = self.result
        return self.cache.get(
            ("diagnostics", self.kept.data, result.model, result.options, result.estimates),
            lambda: diagnose(self.fit, self.progress),
            lambda found: 10 * len(found.residuals.row),
        )
