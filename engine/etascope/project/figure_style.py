"""How the user wants a figure to look. It changes no number."""

from etascope.project.part import ProjectPart


class FigureStyle(ProjectPart):
    figure: str  # The name of the figure that it is for.
