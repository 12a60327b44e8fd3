"""Regimens as drug labels word them. The expected times are worked out by hand."""

import re
from itertools import permutations

import pytest

from etascope import EtascopeError
from etascope.formats.library.starting_points import LineError, with_regimen_lines
from etascope.project.edits.regimen_lines import doses_in_brief
from etascope.project.edits.regimens import add_regimen, prescription_of
from etascope.project.regimen_names import regimen_names
from prescribing import doses, project

TWELVE_WEEKS = project(
    {"time": "0", "amount": "1", "route": "IV", "interval": "7", "count": "12"}, time="day"
)
INDUCTION = {160: [0], 80: [14], 40: [28, 42, 56, 70]}


def given(of, index=-1):
    days = {}
    for time, amount, *_ in doses(of, index):
        days.setdefault(amount, []).append(time)
    return days


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("160 mg SC, then 80 mg at week 2, then 40 mg every other week for 8 weeks", INDUCTION),
        ("160 mg SC at week 0, 80 mg at week 2, then 40 mg every other week starting at week 4", INDUCTION),
        ("160 mg at week 1 and 80 mg at week 3, then 40 mg q2w from week 5", INDUCTION),
        ("160 mg on day 0, 80 mg on day 14, then 40 mg q2w from day 28", INDUCTION),
        ("160 mg, then 80 mg after 2 weeks, then 40 mg q2w until week 10", INDUCTION),
        ("4 x 40 mg, 2 x 40 mg 2 weeks later, then 40 mg q2w starting 2 weeks later", INDUCTION),
        ("5 mg at weeks 0, 2 and 6, then every 4 weeks", {5: [0, 14, 42, 70]}),
        ("5 mg at 0, 2 and 6 weeks and every 4 weeks thereafter", {5: [0, 14, 42, 70]}),
        ("2 x 40 mg SC q2w for 8 weeks", {80: [0, 14, 28, 42]}),
        ("1 mg weekly for 2 weeks, then 2 mg weekly x 2 from week 3", {1: [0, 7], 2: [14, 21]}),
        ("1 mg weekly for 2 weeks, then 2 mg weekly x 2 from week 2", {1: [0, 7], 2: [14, 21]}),
        ("1 mg weekly for 2 weeks, then 2 mg weekly x 2 after 2 weeks", {1: [0, 7], 2: [14, 21]}),
        ("9 mg weekly x 2, then 12 mg 1 week later", {9: [0, 7], 12: [14]}),
        ("9 mg at week 1 plus 5 mg po daily x 2", {9: [0], 5: [0, 1]}),
        ("500 mg PO on day 1, 250 mg once daily on days 2 through 5", {500: [0], 250: [1, 2, 3, 4]}),
        ("6 mg q12h for the first 24 hours, then 4 mg q12h until day 2", {6: [0, 0.5], 4: [1, 1.5]}),
        ("1500 mg on day 1 and day 8", {1500: [0, 7]}),
        ("2.4 mg at 0, 12 and 24 h, then daily x 2", {2.4: [0, 0.5, 1, 2, 3]}),
        ("234 mg IM on day 1, 156 mg on day 8, then 117 mg q4w", {234: [0], 156: [7], 117: [35, 63]}),
        ("500 mg IM on days 1, 15, 29, then every 4 weeks", {500: [0, 14, 28, 56]}),
        ("5 mg PO BID on days 1-2 every 21 days for 2 cycles", {5: [0, 0.5, 1, 1.5, 21, 21.5, 22, 22.5]}),
        ("2 mg on days 1, 4, 8 and 11 every 21 days x 2 cycles", {2: [0, 3, 7, 10, 21, 24, 28, 31]}),
    ],
)
def test_a_label_gives_its_doses_and_so_does_the_text_offered_for_retyping(text, days):
    added = add_regimen(TWELVE_WEEKS, text)
    assert given(added) == days
    assert given(add_regimen(TWELVE_WEEKS, prescription_of(added, 1))) == days


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("40 mg weekly from week 2", "after 14 days, or after 7"),
        ("160 mg, then 40 mg weekly from week 2", "after 14 days, or after 7"),
        (
            "3 mg, then 2 mg at week 2, then 1 mg q2w after 4 weeks",
            "from the first dose or from the one before",
        ),
        ("40 mg q2w for 6 months", "“24 weeks” or “182 days”"),
        ("3 x 500 mg daily for 7 days", "1500 mg at once, or 3 doses"),
        ("400 mg bolus, then 2400 mg over 46 h every 2 weeks", "repeated too?"),
        ("400 mg plus 2400 mg every 2 weeks", "repeated too?"),
        ("160 mg on day 1, then 40 mg on day 29 every 2 weeks", "“from day 29”"),
        ("1 mg daily for 3 weeks, then 2 mg daily starting at week 2", "not after the doses before"),
        ("1 mg weekly for weeks 1-4, then 2 mg weekly", "write a length"),
        ("75 mg daily for 7 days every 4 weeks", "For cycles"),
        ("5 mg at weeks 0, 6, 2", "must rise"),
        ("5 mg 2 weeks later", "needs a dose before it"),
        ("160 mg, 80 mg daily", "Put “then”"),
    ],
)
def test_what_has_two_readings_is_refused_with_what_to_type(text, named):
    with pytest.raises(EtascopeError, match=re.escape(named)):
        add_regimen(TWELVE_WEEKS, text)


def test_an_open_ended_line_lasts_as_long_as_the_longest_in_any_order():
    lines = ("160 mg on day 1, then 40 mg weekly from day 29", "50 mg q2w for 24 weeks", "60 mg q8w")
    for order in permutations(lines):
        compared = with_regimen_lines(TWELVE_WEEKS, order)
        assert [doses(compared, order.index(line))[-1][0] for line in lines] == [161, 154, 112]
        assert not any(" x " in name or " for " in name for name in regimen_names(compared))
    longer = add_regimen(TWELVE_WEEKS, "50 mg q2w for 24 weeks")
    assert doses(add_regimen(longer, "40 mg weekly"))[-1][0] == 161


def test_a_name_shows_a_length_that_differs():
    lines = ["1 mg weekly x 8", "2 mg weekly for 24 weeks", "3 mg q2w for 24 weeks"]
    names = regimen_names(with_regimen_lines(TWELVE_WEEKS, lines))
    assert names == ("1 mg weekly x 8", "2 mg weekly", "3 mg q2w")


def test_every_wrong_line_is_reported_and_a_sound_one_is_read_back():
    with pytest.raises(LineError) as raised:
        with_regimen_lines(TWELVE_WEEKS, ["plenty", "1 mg", "", "1 mg monthly"])
    assert raised.value.lines == (0, 3)
    added = add_regimen(TWELVE_WEEKS, "160 mg, then 40 mg weekly")
    brief = doses_in_brief(added, added.regimens[1])
    assert brief == "160 mg at 0; 40 mg at 7, 14, 21, 28, 35 … 77 days (12 doses)"
