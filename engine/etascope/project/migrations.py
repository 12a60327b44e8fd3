"""From each released version of the project file to the next. A step works on the file's own content."""

from collections.abc import Callable
from typing import Any

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.language.meaning.concentrations import is_drug_concentration
from etascope.language.reading.reader import parse_model
from etascope.metrics.measures import AUC, BACK_IN_RANGE, RECOVERY
from etascope.project.checks import read_plot_span, read_study
from etascope.project.document import Project
from etascope.project.reading.problems import CellReader

Content = dict[str, Any]


def _from_version_1(content: Content) -> Content:
    for listed in (content.get("regimens", ()), content.get("fitting", {}).get("fits", ())):
        for number, each in enumerate(listed, start=1):
            each["id"] = number
    for regimen in content.get("regimens", ()):
        regimen.setdefault("name", "Regimen 1")
    fitting = content.get("fitting", {})
    _name_method(fitting, content.get("model", ""))
    for kept in fitting.get("fits", ()):
        _name_method(kept["result"]["options"], kept["result"]["model"])
    targets, exposure = content.get("targets", {}), content.setdefault("exposure", {})
    exposure.setdefault("measure", AUC.name)
    questions = [exposure, *targets.get("rows", ())]
    if unbound := str(targets.pop("unbound", "")).strip():
        _give_unbound_fraction(content, unbound)
    has_lapses = any(
        any(str(cell).strip() for row in each.get("changes", ()) for cell in row.values())
        or str(each.get("missed", "")).strip()
        or str(each.get("timing", "")).strip()
        for each in content.get("regimens", ())
    )
    for question in questions:
        if has_lapses and _holds(question, "measure", BACK_IN_RANGE.name):
            question["measure"] = RECOVERY.name
    if of_plot := [each for each in questions if _holds(each, "window", "Whole plot")]:
        _give_plot_times(content, of_plot)
    return content


def _name_method(options: Content, model: str | list[str]) -> None:
    """Version 1 had switches for REML and Laplace. The latter kept a model's own kind of Laplace."""
    reml, laplace = options.pop("reml", False), options.pop("laplace", False)
    if reml:
        options["method"] = "REML"
    elif laplace and "Laplace without interaction" not in "".join(model):
        options["method"] = "Laplace"


def _give_plot_times(content: Content, questions: list[Content]) -> None:
    """With a fault elsewhere there is no plot. The cells then stay as they are, and ask for their times."""
    cells = CellReader(Project.model_validate(content))
    read = read_study(cells.project)
    if read.study and not read.problems:
        start, end = read_plot_span(cells, read.study)
        for question in () if cells.problems else questions:
            question["window"] = f"{format_number(start)} to {format_number(end)}"


def _holds(row: Content, cell: str, text: str) -> bool:
    return str(row.get(cell, "")).strip().casefold() == text.casefold()


def _give_unbound_fraction(content: Content, unbound: str) -> None:
    """One fraction served every output. Now each question about a drug's concentration has its own."""
    text = content["model"]
    try:
        model = parse_model(text if isinstance(text, str) else "\n".join(text))
    except EtascopeError:
        model = None

    def takes_it(output: str) -> bool:
        if model is None:
            return True
        names = [each.name.casefold() for each in model.outputs]
        name = output.strip().casefold()
        return is_drug_concentration(model, names.index(name) if name in names else 0)

    for row in content["targets"].get("rows", ()):
        if any(str(cell).strip() for cell in row.values()) and takes_it(row.get("output", "")):
            row["unbound"] = unbound
    if takes_it(content.get("view", {}).get("output", "")):
        content["exposure"]["unbound"] = unbound


_STEPS: tuple[Callable[[Content], Content], ...] = (_from_version_1,)
VERSION = len(_STEPS) + 1


def migrate(content: Content, version: int) -> Content:
    """The content of a file of that version, as today's version would hold it."""
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content
