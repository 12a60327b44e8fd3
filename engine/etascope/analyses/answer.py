"""What every analysis is, and what it gives."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from etascope.core.cache import Cache
from etascope.core.errors import EtascopeError
from etascope.core.notes import Note
from etascope.core.progress import Progress, no_progress
from etascope.figures.drawing import Drawing
from etascope.project.reading.problems import CellReader
from etascope.project.study import Study

if TYPE_CHECKING:  # The window starts through this module, and must not wait for pandas.
    import pandas as pd


@dataclass(frozen=True)
class TextTable:
    """A table as it is shown: rounded, and with units in its headings."""

    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    title: str = ""

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]], title: str = "") -> "TextTable":
        """From rows that have their cells by heading. A cell that a row lacks is empty."""
        headings = tuple(dict.fromkeys(heading for row in rows for heading in row))
        return cls(headings, tuple(tuple(row.get(each, "") for each in headings) for row in rows), title)

    def to_frame(self) -> "pd.DataFrame":
        """A column that holds only numbers becomes numeric."""
        import pandas as pd

        frame = pd.DataFrame(list(self.rows), columns=list(self.headings), dtype=str)
        for heading in frame:
            with suppress(ValueError):
                # Counts are shown with a comma between the thousands.
                frame[heading] = pd.to_numeric(frame[heading].str.replace(r",(?=\d{3})", "", regex=True))
        return frame


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """A view, a command, a script and the report all show this. An analysis may add its numbers to it."""

    sentence: str  # The question that it answers.
    conclusion: str = ""  # The answer in words, where it has one.
    tables: tuple[TextTable, ...] = ()
    figures: tuple[Drawing, ...] = ()
    notes: tuple[Note, ...] = ()  # What a reader must know, the gravest first.


@dataclass(frozen=True)
class Work:
    """How long work reports its progress, and where it keeps results. Neither changes an answer."""

    progress: Progress = no_progress
    cache: Cache = field(default_factory=Cache)


@dataclass(frozen=True, eq=False)
class ExportedTable:
    """The numbers behind an answer, which may be too many to hold at once."""

    sentence: str
    parts: Generator[Any]  # Data frames, each passed through the writer's `finish`.
    rows: int
    notes: Callable[[], Sequence[str]]  # Complete once the parts have been read.


Q = TypeVar("Q")
A = TypeVar("A", bound=Answer)
Finish = Callable[["pd.DataFrame"], Any]


@dataclass(frozen=True)
class Analysis(Generic[Q, A]):
    """A new analysis is one of these in a folder of its own, and its entry in `ANALYSES`."""

    name: str  # For the commands and for Python.
    title: str
    description: str
    read_question: Callable[[CellReader, Study], Q]  # It notes each wrong cell, and never raises.
    # A pure function. It may give early answers, and its last is the whole one.
    answer: Callable[[Study, Q, Work], Iterator[A]]
    is_asked: Callable[[Q], bool] = lambda question: True  # The report leaves out what is not.
    # The word after `etascope export`, and its table. Without them: the name, and the answer's last table.
    export_name: str = ""
    export: Callable[[Study, Q, Work, Finish], ExportedTable] | None = None

    def whole_answer(self, study: Study, question: Q, work: Work | None = None) -> A:
        return deque(self.answer(study, question, work or Work()), maxlen=1)[0]

    def exported(self, study: Study, question: Q, work: Work, finish: Finish) -> ExportedTable:
        if self.export:
            return self.export(study, question, work, finish)
        answer = self.whole_answer(study, question, work)
        if not answer.tables:
            raise EtascopeError(answer.sentence)
        tables = answer.tables[-1:]
        parts = (finish(table.to_frame()) for table in tables)
        return ExportedTable(answer.sentence, parts, len(tables[0].rows), lambda: answer.notes)
