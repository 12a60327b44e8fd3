"""Commands as data, from which the menus, the toolbar and the shortcuts are made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from etascope_app.theme import theme


@dataclass(frozen=True)
class Command:
    """A menu item: its name in the code, its text, what it does, its shortcut and its icon."""

    name: str
    text: str
    run: Callable[[], object]
    keys: QKeySequence.StandardKey | str = ""
    icon: str = ""


MenuEntry = Command | QMenu | None  # None is a separator.


def install(window: QMainWindow, menus: Mapping[str, Sequence[MenuEntry]]) -> dict[str, QAction]:
    """Fill the menu bar, and return the actions by the names of their commands."""
    actions: dict[str, QAction] = {}
    icons: dict[QAction, str] = {}
    for title, commands in menus.items():
        menu = window.menuBar().addMenu(title)
        for command in commands:
            if command is None:
                menu.addSeparator()
                continue
            if isinstance(command, QMenu):
                menu.addMenu(command)
                continue
            action = actions[command.name] = menu.addAction(command.text)
            action.setObjectName(command.name)
            action.setIconVisibleInMenu(False)
            keys = command.keys
            action.setShortcuts(
                [QKeySequence(each) for each in keys.split()]
                if isinstance(keys, str)
                else QKeySequence.keyBindings(keys)
            )
            action.triggered.connect(lambda _=False, run=command.run: run())
            if command.icon:
                icons[action] = command.icon

    _Icons(window, icons)
    return actions


def title_of(action: QAction) -> str:
    return action.iconText().rstrip("…")


def keys_of(action: QAction) -> str:
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)


class _Icons(QObject):
    """Keeps the icons in the theme's colour, for as long as the window lives."""

    def __init__(self, window: QMainWindow, icons: dict[QAction, str]) -> None:
        super().__init__(window)
        self._icons = icons
        theme().changed.connect(self._recolour)
        self._recolour()

    def _recolour(self) -> None:
        for action, icon in self._icons.items():
            action.setIcon(theme().icon(icon))
