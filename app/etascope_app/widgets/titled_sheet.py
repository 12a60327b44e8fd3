"""A sheet with its heading and buttons."""

from PySide6.QtWidgets import QVBoxLayout

from etascope_app.widgets.basics import STRETCH, column, row, section_title
from etascope_app.widgets.fields import ProblemLabel
from etascope_app.widgets.sheet import Sheet


def titled_sheet(title: str, sheet: Sheet, rows: int) -> QVBoxLayout:
    """A sheet under a heading and its buttons, with room for some rows and for its first problem."""
    sheet.setFixedHeight((rows + 1) * sheet.verticalHeader().defaultSectionSize() + 6)
    heading = row(section_title(title), STRETCH, *sheet.buttons(), spacing=2)
    return column(heading, sheet, ProblemLabel(sheet.session, lambda: [sheet.place()]), spacing=3)
