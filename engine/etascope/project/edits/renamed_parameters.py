"""Updates a project's references to a parameter when an edit renames it in the text, as V to tvV."""

from collections.abc import Mapping

from etascope.expressions.graph import Kind, symbols
from etascope.language.meaning.parameters import describe_parameters
from etascope.language.model import Model
from etascope.project.document import Project, StoredTable
from etascope.project.part import Place


def with_renamed_parameters(project: Project, old: Model, new: Model) -> Project:
    """The project with its standard errors, draws, priors and overrides under the new names."""
    before, after = describe_parameters(old), describe_parameters(new)
    names = {
        name: source.name
        for name in before
        if name not in after and name in new.variables
        for source in symbols([new.variables[name]], Kind.PARAMETER)
        if source.name not in before and new.parameters[source.name].value == old.parameters[name].value
        if source.name.startswith((f"tv{name}", f"log.{name}.", f"logit.{name}."))
    }
    if not names:
        return project
    same_scale = {name: other for name, other in names.items() if before[name].scale is after[other].scale}
    project = _rows_renamed(project, ("uncertainty", "errors"), same_scale)
    project = _rows_renamed(project, ("fitting", "priors"), names)
    titles = {before[name].title: after[other].title for name, other in same_scale.items()}
    for index in range(len(project.regimens)):
        project = _rows_renamed(project, ("regimens", index, "overrides"), titles)
    for field in ("matrix", "table"):
        table: StoredTable = project.at(("uncertainty", field))
        lines = ("\t".join(names.get(cell, cell) for cell in line.split("\t")) for line in table.lines)
        project = project.having(("uncertainty", field, "lines"), tuple(lines))
    return project


def _rows_renamed(project: Project, place: Place, names: Mapping[str, str]) -> Project:
    rows = (row.having(("name",), names.get(row.name.strip(), row.name)) for row in project.at(place))
    return project.having(place, tuple(rows))
