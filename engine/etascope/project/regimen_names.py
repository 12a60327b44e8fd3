"""The names by which regimens are shown."""

from etascope.project.document import Project


def regimen_names(project: Project) -> tuple[str, ...]:
    """One for each of the project's regimens, hidden ones too."""
    return tuple(regimen.name for regimen in project.regimens)
