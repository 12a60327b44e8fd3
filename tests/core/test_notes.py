import json
import pickle

import pytest

from etascope.core.notes import (
    AbsenceNote,
    CountNote,
    LevelNote,
    Note,
    RangeNote,
    merged_notes,
    without_control_notes,
)

KINDS = [
    Note("A remark."),
    CountNote("Lost in", 1200, " subjects."),
    AbsenceNote("Nobody is male", ["female"]),
    LevelNote("OCC is an occasion."),
    RangeNote("WT", "40 to 90 kg", 3, 10),
]


@pytest.mark.parametrize("note", KINDS)
def test_a_note_is_a_string_that_keeps_its_kind_and_data_between_processes(note):
    again = pickle.loads(pickle.dumps(note))
    assert (again, type(again), vars(again)) == (note, type(note), vars(note))
    assert json.loads(json.dumps(note)) == note


def test_counts_add_up_over_all_subjects_also_those_of_a_part_without_the_note():
    parts = [KINDS, [], KINDS]
    assert merged_notes(parts, 30) == [
        "A remark.",
        "Lost in 2,400 subjects.",
        "OCC is an occasion.",
        "WT is outside the range for which the model is valid, 40 to 90 kg, in 6 of 30 subjects.",
    ]


def test_what_every_part_lacks_is_absent_and_all_that_they_have_instead_is_listed():
    parts = [[AbsenceNote("Nobody is male", found)] for found in (["F"], ["M", "F"])]
    assert merged_notes(parts, 4) == ["Nobody is male (found: F, M)."]


@pytest.mark.parametrize("text", ["It is low in 3 subjects.", "There are no doses."])
def test_a_remark_is_kept_as_it_is_whatever_its_wording(text):
    assert merged_notes([[Note(text)], [], [Note(text)]], 9) == [text]


def test_only_the_reading_of_a_level_stands_beside_a_control():
    same_wording = Note(KINDS[3])
    assert without_control_notes([*KINDS, same_wording]) == [*KINDS[:3], KINDS[4], same_wording]
