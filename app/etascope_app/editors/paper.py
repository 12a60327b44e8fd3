"""The dialog that makes a model from a paper's table of parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QDialog, QGridLayout, QLineEdit, QWidget

from etascope import EtascopeError
from etascope.formats.tables.paper.estimates import EXACT_CV, Question
from etascope.formats.tables.paper.project import paper_project, usual_dose
from etascope.formats.tables.paper.reading import read_paper
from etascope.formats.tables.paper.roles import LEAVE_OUT
from etascope.formats.tables.paper.rows import PaperRow, read_pasted
from etascope.formats.tables.paper.structure import gaps_in, in_words, structure_for
from etascope.project.document import Project
from etascope.project.edits.regimens import retype_regimen
from etascope_app.editors.paper_grid import PaperGrid
from etascope_app.editors.table_import import clipboard_text
from etascope_app.widgets.basics import STRETCH, button, column, describe, holder, label, restyle, row
from etascope_app.widgets.dialogs import attempt
from etascope_app.widgets.fields import commit_typing
from etascope_app.widgets.focus import move_focus

_ADVICE = (
    "Paste the table as it is printed, from a PDF, Word or Excel, with its headings and footnotes. "
    "Or type over these illustrative rows. Then check how each row is read."
)


@dataclass(frozen=True)
class _Entry:
    """All that has been entered, as one step of Undo."""

    rows: tuple[PaperRow, ...]
    answers: dict[str, str] = field(default_factory=dict)
    unused_columns: tuple[str, ...] = ()


_FIRST = _Entry(
    (
        PaperRow("CL/F", "5", "L/h", variability="30%"),
        PaperRow("V/F", "40", "L", variability="30%"),
        PaperRow("ka", "1", "1/h"),
        PaperRow("Proportional error", "20%"),
    ),
    {"cv": EXACT_CV},  # As everywhere in Etascope. A pasted table has no such default.
)


class _Questions(QWidget):
    """A control for each thing that the table leaves open. They persist, so that the focus stays."""

    def __init__(self, answer: Callable[[str, str], None]) -> None:
        super().__init__()
        self._answer, self._grid = answer, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(24)
        self._grid.setColumnStretch(2, 1)
        self._shown: dict[Question, tuple[QWidget, QComboBox | QLineEdit]] = {}

    def _make(self, question: Question) -> tuple[QWidget, QComboBox | QLineEdit]:
        control: QComboBox | QLineEdit
        if question.options:
            control = QComboBox(placeholderText="Choose…")
            control.addItems(question.options)
            control.textActivated.connect(lambda text: self._answer(question.key, text))
        else:
            control = QLineEdit()
            control.setFixedWidth(140)
            control.textEdited.connect(lambda text: self._answer(question.key, text))
        describe(control, question.text, "The paper's methods or the table's footnotes usually say.")
        return holder(row(label(question.text), control, STRETCH)), control

    def show_questions(self, questions: tuple[Question, ...]) -> None:
        old, self._shown = self._shown, {}
        for at, question in enumerate(questions):
            key = replace(question, answer="")
            line, control = self._shown[key] = old.pop(key) if key in old else self._make(question)
            self._grid.removeWidget(line)
            self._grid.addWidget(line, at // 2, at % 2)
            if isinstance(control, QComboBox):
                control.setCurrentIndex(control.findText(question.answer))
            elif not control.hasFocus():
                control.setText(question.answer)
            restyle(control, "open", not question.answer)
        for line, _ in old.values():
            line.hide()
            line.deleteLater()


class PaperDialog(QDialog):
    def __init__(self, parent: QWidget, use: Callable[[Project, str], bool], action: str = "Plot it") -> None:
        """`use` gets the project and its name, and returns whether it took them."""
        super().__init__(parent)
        self.setWindowTitle("Model from a paper")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._use, self._entry = use, _FIRST
        self._earlier: list[_Entry] = []
        self.grid, self._questions = PaperGrid(), _Questions(self._answer)
        self.name, self.dose = QLineEdit(placeholderText="Model from a paper"), QLineEdit()
        describe(self.name, "Name of the model", "Such as the drug and the paper's first author.")
        describe(self.dose, "Dose for the model", "A regimen, such as 500 mg q12h for 7 days.")
        self.verdict, self._unused = label(wrap=True), label(role="muted", wrap=True)
        self._leave_out = button("Leave out the marked rows", self._leave_out_marked)
        self._accept = button(action, self._finish, primary=True)
        paste = button("Paste a table", self.paste, tip="Replace these rows by the table on the clipboard.")
        cancel = button("Cancel", self.reject)
        for each in (self._leave_out, paste, cancel, self._accept):
            each.setAutoDefault(False)
        top, status = row(label(_ADVICE, "muted", wrap=True), paste), row(self.verdict, self._leave_out)
        bottom = row(label("Name"), self.name, label("  Dose"), self.dose, label("  "), cancel, self._accept)
        for layout, growing, share in ((top, 0, 1), (status, 0, 1), (bottom, 1, 1), (bottom, 3, 2)):
            layout.setStretch(growing, share)
        self.setLayout(
            column(top, self.grid, self._unused, self._questions, status, bottom, margin=12, spacing=8)
        )
        self.grid.edited.connect(lambda rows: self._enter(replace(self._entry, rows=rows)))
        self.grid.table_pasted.connect(self._paste_at_cursor)
        self.dose.textEdited.connect(self._show_verdict)
        self.dose.returnPressed.connect(self._finish)
        self._show()
        self.resize(QSize(1280, 700).boundedTo(parent.screen().availableSize() - QSize(24, 48)))
        self.grid.setCurrentCell(0, 1)
        self.grid.setFocus()

    def paste(self) -> None:
        self.take(clipboard_text())

    def _paste_at_cursor(self) -> None:
        """A second table, pasted on the empty row, joins the first."""
        is_at_end = self.grid.currentRow() == len(self._entry.rows)
        self.take(clipboard_text(), is_added=is_at_end and self._entry is not _FIRST)

    def take(self, text: str, *, is_added: bool = False) -> None:
        def read() -> None:
            table = read_pasted(text)
            if not table.rows:
                raise EtascopeError("Copy the table first, with its headings and footnotes.")
            entry = _Entry(table.rows, {}, table.unused_columns)
            if is_added:
                unused = tuple(dict.fromkeys((*self._entry.unused_columns, *table.unused_columns)))
                entry = _Entry((*self._entry.rows, *table.rows), self._entry.answers, unused)
            self._enter(entry)
            QTimer.singleShot(0, self, lambda: self.grid.go_to_fault(self.reading))  # Once it has its size.

        attempt(self, "Nothing was pasted", read)

    def _enter(self, entry: _Entry) -> None:
        self._earlier.append(self._entry)
        self._entry = entry
        self._show()

    def _answer(self, key: str, text: str) -> None:
        self._enter(replace(self._entry, answers=self._entry.answers | {key: text}))

    def _leave_out_marked(self) -> None:
        rows = zip(self._entry.rows, self.reading.rows, strict=True)
        self._enter(
            replace(
                self._entry,
                rows=tuple(replace(row, role=LEAVE_OUT) if read.fault else row for row, read in rows),
            )
        )
        self.grid.setFocus()

    def _show(self) -> None:
        entry = self._entry
        self.reading = reading = read_paper(entry.rows, entry.answers)
        self.grid.show_rows(entry.rows, reading)
        self._questions.show_questions(reading.questions)
        self._unused.setText(f"Columns that are not used: {', '.join(entry.unused_columns)}.")
        self._unused.setVisible(bool(entry.unused_columns))
        self._leave_out.setVisible(any(each.fault for each in reading.rows))
        if not self.dose.isModified() and not gaps_in(reading.model.values):
            self.dose.setText(usual_dose(reading.model))
        self._show_verdict()

    def _show_verdict(self) -> None:
        problems = self.reading.problems
        more = f" (And {len(problems) - 1} more.)" if len(problems) > 1 else ""
        self._say(problems[0] + more if problems else self._summary(), is_error=bool(problems))
        self._accept.setEnabled(not problems)
        restyle(self.dose, "wrong", False)

    def _summary(self) -> str:
        model = self.reading.model
        lacking = [
            name
            for name, has in (("variability", model.variances), ("residual error", model.residuals))
            if not has
        ]
        parts = [in_words(structure_for(model.values)), *(f"It has no {each}." for each in lacking)]
        if model.effects or model.formulas:
            parts.append("Subjects start at the reference covariates; give them a spread under Population.")
        return " ".join(parts)

    def _say(self, text: str, *, is_error: bool) -> None:
        self.verdict.setText(text)
        self.verdict.setProperty("role", "error" if is_error else "")
        self.verdict.style().polish(self.verdict)

    def _finish(self) -> None:
        commit_typing()
        if self.reading.problems:
            return
        project = None
        try:
            project = paper_project(self.reading)
            project = retype_regimen(project, 0, self.dose.text())
        except EtascopeError as error:
            self._say(str(error), is_error=True)
            restyle(self.dose, "wrong", project is not None)
            self.dose.setFocus()
            return
        if self._use(project, self.name.text().strip() or self.name.placeholderText()):
            self.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.matches(QKeySequence.StandardKey.Undo) and self._earlier:
            self._entry = self._earlier.pop()
            self._show()
        elif event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        elif is_enter and (
            self._accept.hasFocus() or event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            self._finish()
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)
