"""The row of regimens above the dosing table."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QInputDialog, QMenu, QTabBar, QWidget

from etascope.project.document import Project
from etascope.project.edits import regimens as edits
from etascope.project.reading.problems import Problem
from etascope_app.session import Session
from etascope_app.theme import theme
from etascope_app.widgets.basics import IconButton, add_item, as_caption, as_tip, row, with_menu
from etascope_app.workers.worker import Worker


class RegimenList(QWidget):
    """A tab for each regimen, with a menu to add, rename, hide or delete one."""

    chosen = Signal()

    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__()
        self._session = session
        self.tabs = QTabBar(expanding=False, iconSize=QSize(10, 10))
        self.tabs.setAccessibleName("Regimens")
        self._shown: object = None
        options = with_menu(IconButton("dots-three-vertical-bold", "Regimen options"), self._offer)
        layout = row(
            self.tabs,
            IconButton("plus-circle", "Add a regimen, as a copy of this one", self._duplicate),
            options,
            spacing=0,
        )
        layout.addStretch(1)
        self.setLayout(layout)
        self.tabs.currentChanged.connect(self.chosen)
        self.tabs.tabBarDoubleClicked.connect(self._rename)
        session.changed.connect(self._refresh)
        session.replaced.connect(self._start_over)
        session.reveal.connect(self._reveal)
        theme().changed.connect(self._refresh)

    @property
    def index(self) -> int:
        return min(max(self.tabs.currentIndex(), 0), len(self._session.project.regimens) - 1)

    def _start_over(self) -> None:
        self.tabs.setCurrentIndex(0)
        self._shown = None

    def _refresh(self) -> None:
        project = self._session.project
        shown = [(each.name, each.hidden) for each in project.regimens], project.reference, theme().colours
        if shown == self._shown:
            return
        self._shown, grew = shown, self._shown is not None and self.tabs.count() == len(project.regimens) - 1
        while self.tabs.count() > len(project.regimens):
            self.tabs.removeTab(self.tabs.count() - 1)
        for index, regimen in enumerate(project.regimens):
            if index == self.tabs.count():
                self.tabs.addTab("")
            is_reference = index == project.reference and len(project.regimens) > 1
            patch = QPixmap(10, 10)
            patch.fill(theme().series(index, 0.15 if regimen.hidden else 1))
            self.tabs.setTabIcon(index, QIcon(patch))
            marks = (" (ref.)" if is_reference else "") + (" (hidden)" if regimen.hidden else "")
            self.tabs.setTabText(index, as_caption(regimen.name) + marks)
            self.tabs.setTabToolTip(index, as_tip("Double-click to rename."))
        if grew:
            self.tabs.setCurrentIndex(len(project.regimens) - 1)

    def _edit(self, verb: str, change: Callable[[Project, int], Project]) -> None:
        self._session.edit(f"{verb} a regimen", lambda project: change(project, self.index))

    def _duplicate(self) -> None:
        self._edit("add", edits.duplicate_regimen)

    def _rename(self, *_: object) -> None:
        name, accepted = QInputDialog.getText(
            self, "Rename the regimen", "Name", text=self._session.project.regimens[self.index].name
        )
        if accepted:
            self._edit("rename", partial(edits.rename_regimen, name=name))

    def _offer(self, menu: QMenu) -> None:
        project = self._session.project
        hidden = project.regimens[self.index].hidden
        add_item(menu, "Duplicate", self._duplicate)
        add_item(menu, "Rename…", self._rename)
        add_item(
            menu,
            "Hide",
            partial(self._edit, "hide or show", partial(edits.hide_regimen, hidden=not hidden)),
            checked=hidden,
        )
        add_item(
            menu,
            "Use as the reference",
            partial(self._session.set, "choose the reference", ("reference",), self.index),
            checked=project.reference == self.index,
        )
        menu.addSeparator()
        add_item(menu, "Delete", partial(self._edit, "delete", edits.delete_regimen))

    def _reveal(self, problem: Problem) -> None:
        if problem.place[0] == "regimens":
            self.tabs.setCurrentIndex(int(problem.place[1]))
