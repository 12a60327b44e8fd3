"""The values under the pointer."""

import numpy as np
import pytest

from etascope.figures.drawing import Drawing, Mark, Panel, bars, box, histogram, intervals, key
from etascope.figures.geometry import Frame
from etascope.figures.readings import readings

X = np.array([0.0, 2, 4, 10])
SERIES = [[key("line", 0, "Low dose"), key("line", 1, "High dose")]]


def read(marks, x, y, **details):
    panel = Panel(marks, "Time (h)", "C (mg/L)", **details)
    found = readings(Drawing([panel], 1, legend=SERIES), panel, Frame((0, 10), (0, 10), 500, width=500), x, y)
    return [each.text.replace("\n", " | ") for each in found]


@pytest.mark.parametrize(
    ("marks", "point", "expected"),
    [
        ([Mark("line", X, X / 2, 1)], (3.5, 1.8), "High dose | Time (h): 4 | C (mg/L): 2"),
        ([Mark("band", X, X / 2, 0, "90%", X)], (2.2, 1.5), "90% | Time (h): 2 | C (mg/L): 1 to 2"),
        (
            [Mark("points", X, X, subjects=np.arange(4))],
            (4, 4.1),
            "Low dose | Subject 2 | Time (h): 4 | C (mg/L): 4",
        ),
        ([Mark("points", X, X, tips=list("abcd"))], (2, 2), "b"),
        ([intervals([3], [1], [6])], (3, 5), "Time (h): 3 | C (mg/L): 1 to 6"),
        (box(5, 1, [1, 2, 3, 4, 9], 1), (5, 8), "95th percentile: 9 | Upper quartile: 4 | Median: 3"),
        ([histogram(np.array([0.0, 1, 1, 10]))], (1, 0.1), "Time (h): 0 to 2 | 75% of those drawn"),
    ],
)
def test_each_kind_of_mark_gives_its_computed_values_and_nothing_away_from_it(marks, point, expected):
    (text,) = read(marks, *point)
    assert expected in text and not read(marks, 7, 9.5)


def test_a_log_axis_reads_in_its_own_unit():
    assert read([Mark("dots", X, 10**X, 0)], 2, 2, log_y=True) == ["Low dose | Time (h): 2 | C (mg/L): 100"]


def test_a_colour_does_not_lend_its_name_to_another_panel():
    tornado = Panel([bars(np.ones(1), np.ones(1), side, f"Side {side}") for side in (0, 1)], y_names=["CL"])
    forest = Panel([Mark("squares", np.ones(1), np.zeros(1))], "Ratio", y_names=["WT"])
    (found,) = readings(Drawing([tornado, forest], 2), forest, Frame((0, 2), (-1, 1), 300), 1, 0)
    assert found.text == "Ratio: 1\nWT"
