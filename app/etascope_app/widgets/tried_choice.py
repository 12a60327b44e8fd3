"""A drop-down list whose options are tried before they are offered."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItemModel

from etascope import EtascopeError
from etascope_app.widgets.basics import as_tip
from etascope_app.widgets.fields import Choice


def why_not(attempt: Callable[[], object]) -> str:
    """The reason for which a pure edit would be refused; empty if it works."""
    try:
        attempt()
    except EtascopeError as error:
        return str(error)
    return ""


def may_shrink(choice: Choice) -> Choice:
    """Let a list be narrower than its longest option, and take the room that its row has left."""
    choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.setMinimumContentsLength(4)
    return choice


class TriedChoice(Choice):
    """An option that `attempt` refuses is greyed, with the reason as its tooltip."""

    def __init__(self, name: str, tip: str, options: Iterable[str], attempt: Callable[[str], object]) -> None:
        super().__init__(name, tip, options)
        self._attempt = attempt
        self._tips = [self.itemData(index, Qt.ItemDataRole.ToolTipRole) for index in range(self.count())]
        may_shrink(self)

    def showPopup(self) -> None:
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        for index, tip in enumerate(self._tips):
            reason = why_not(lambda: self._attempt(self.itemText(index)))  # noqa: B023
            items.item(index).setEnabled(not reason)
            items.item(index).setToolTip(as_tip(reason) or tip or "")
        super().showPopup()

    def hidePopup(self) -> None:
        super().hidePopup()
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        for index in range(self.count()):  # The model may change before the list opens again.
            items.item(index).setEnabled(True)
