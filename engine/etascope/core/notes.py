"""Notes: what the reader of a result must know about it.

A note is a string, so scripts and views simply show it. Its class and its fields say what it is about, so no
code has to read its wording.
"""

from collections.abc import Hashable, Iterable, Sequence
from enum import StrEnum
from typing import Any, ClassVar, Self

_MOST_LISTED = 5


class Note(str):
    """A plain remark. In a job that is done in parts, it holds if any part makes it."""

    stands_beside_control: ClassVar[bool] = False  # The window already shows it beside the setting.

    @property
    def topic(self) -> Hashable:
        """Equal for the notes that different parts of a job make about the same thing."""
        return str(self)

    def merged(self, notes: Sequence[Self], parts: int, subjects: int) -> "Note | None":
        """The note on a whole job of so many parts and subjects, from its parts' notes on this topic."""
        return self

    def in_arm(self, name: str) -> "Note":
        return Note(f"{name}: {self}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), str(self)), vars(self)


def _unpickled(kind: type[Note], text: str) -> Note:
    return str.__new__(kind, text)


class CountNote(Note):
    """Counts subjects, or their rows. The parts' counts add up."""

    before: str
    number: int
    after: str

    def __new__(cls, before: str, count: int, after: str) -> Self:
        note = super().__new__(cls, f"{before} {count:,}{after}")
        note.before, note.number, note.after = before, count, after
        return note

    @property
    def topic(self) -> Hashable:
        return self.before, self.after

    def merged(self, notes: Sequence[Self], parts: int, subjects: int) -> Note:
        return CountNote(self.before, sum(note.number for note in notes), self.after)


class AbsenceNote(Note):
    """Says that no subject has something, and perhaps what they have instead. Every part must agree."""

    statement: str
    found: tuple[str, ...]

    def __new__(cls, statement: str, found: Iterable[str] = ()) -> Self:
        listed = tuple(dict.fromkeys(found))[:_MOST_LISTED]
        instead = f" (found: {', '.join(listed)})" if listed else ""
        note = super().__new__(cls, f"{statement}{instead}.")
        note.statement, note.found = statement, listed
        return note

    @property
    def topic(self) -> Hashable:
        return self.statement

    def merged(self, notes: Sequence[Self], parts: int, subjects: int) -> Note | None:
        if len(notes) < parts:
            return None
        return AbsenceNote(self.statement, (value for note in notes for value in note.found))


class LevelNote(Note):
    """Says whether a level of random effects is read as an occasion or as shared between subjects."""

    stands_beside_control = True


class RangeNote(Note):
    """Counts the subjects whose covariate is outside the range for which the model is valid."""

    covariate: str
    valid_range: str
    outside: int
    subjects: int

    def __new__(cls, covariate: str, valid_range: str, outside: int, subjects: int) -> Self:
        note = super().__new__(
            cls, f"{covariate} is {outside_range(valid_range)}, in {outside:,} of {subjects:,} subjects."
        )
        note.covariate, note.valid_range = covariate, valid_range
        note.outside, note.subjects = outside, subjects
        return note

    @property
    def topic(self) -> Hashable:
        return self.covariate

    def merged(self, notes: Sequence[Self], parts: int, subjects: int) -> Note:
        return RangeNote(self.covariate, self.valid_range, sum(note.outside for note in notes), subjects)


def outside_range(valid_range: str) -> str:
    return f"outside the range for which the model is valid, {valid_range}"


class FailureCause(StrEnum):
    """The causes of a missing result that analyses treat in their own way. Any other cause is plain text."""

    NO_STEADY_STATE = "there is no steady state: the amounts keep changing from dose to dose"
    NEVER_AT_REST = "the output never comes to rest, so the window needs a stated end"


def as_notes(texts: Iterable[str]) -> tuple[Note, ...]:
    """Plain strings become plain remarks. Empty ones and repeats are dropped."""
    return tuple(text if isinstance(text, Note) else Note(text) for text in dict.fromkeys(texts) if text)


def merged_notes(parts: Sequence[Iterable[str]], subjects: int) -> list[Note]:
    """The notes that one run of all the subjects would have, from the notes of its parts."""
    by_topic: dict[Hashable, list[Note]] = {}
    for part in parts:
        for note in as_notes(part):
            by_topic.setdefault((type(note), note.topic), []).append(note)
    merged = (notes[0].merged(notes, len(parts), subjects) for notes in by_topic.values())
    return [note for note in merged if note]


def without_control_notes(notes: Iterable[Note]) -> list[Note]:
    """Without the notes that the window shows beside a setting."""
    return [note for note in notes if not note.stands_beside_control]
