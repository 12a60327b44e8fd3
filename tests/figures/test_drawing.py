"""Where marks lie in a panel, and what a printed figure holds."""

import io
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from etascope import EtascopeError
from etascope.figures.drawing import Drawing, Limits, Mark, Page, Panel, bars, box, target
from etascope.figures.geometry import Frame, path
from etascope.figures.printing import as_bytes
from etascope.figures.styles import STYLES, Kind

BLUE, ORANGE = (0, 0x72, 0xB2), (0xD5, 0x5E, 0)


def pixels_of(drawing, colour):
    """The rows and the columns that have the colour."""
    image = imread(io.BytesIO(as_bytes(drawing, ".png", (300, 200))))
    return np.nonzero((np.round(255 * image[..., :3]) == colour).all(axis=-1))


def test_the_outline_of_a_long_curve_keeps_its_extremes_and_a_zoom_restores_its_points():
    x = np.linspace(0, 1000, 100_001)
    y = np.random.default_rng(0).normal(size=len(x))
    panel = Panel([Mark("line", x, y)])
    _, outline = path(panel, panel.marks[0], Frame((0, 1000), (-5, 5), 300))
    assert len(outline) < 1000 and (outline.min(), outline.max()) == (y.min(), y.max())
    times, values = path(panel, panel.marks[0], Frame((10, 20), (-5, 5), 300))
    assert times[0] < 10 and times[-1] >= 20
    np.testing.assert_array_equal(values, np.interp(times, x, y))


def test_on_a_log_axis_zero_lies_below_the_panel_and_infinity_above_it():
    panel = Panel([Mark("points", np.arange(3.0), np.array([0, 100, np.inf]))], log_y=True)
    _, (zero, hundred, endless) = path(panel, panel.marks[0], Frame((0, 2), (1, 3), 300))
    assert hundred == 2 and -10 < zero < 1 and 3 < endless < 10


def test_an_axis_holds_the_targets_and_the_finite_part_of_a_box():
    limits = Panel([*target(40, np.inf), *box(0, 1, [1, 2, 3, np.inf, np.inf], 0)], from_zero=True).limits(
        "y"
    )
    assert limits.low == 0 and 40 < limits.high < 45


def test_printed_bars_have_lengths_in_proportion_and_read_downward():
    marks = [
        bars(np.zeros(2), np.array([25, np.nan]), 0, ""),
        bars(np.zeros(2), np.array([np.nan, 75]), 1, ""),
    ]
    drawing = Drawing([Panel(marks, y_names=["a", "b"], x_limits=Limits(0, 100))], 1)
    (first_rows, first), (second_rows, second) = pixels_of(drawing, BLUE), pixels_of(drawing, ORANGE)
    assert np.ptp(second) / np.ptp(first) == pytest.approx(3, rel=0.03)
    assert first_rows.max() < second_rows.min()


def test_printed_decades_are_equally_far_apart_on_a_log_axis():
    points = Mark("squares", np.arange(3.0), np.array([1.0, 10, 100]))
    rows, _ = pixels_of(Drawing([Panel([points], log_y=True)], 1), BLUE)
    rows = np.unique(rows)
    top, middle, foot = (each.mean() for each in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1))
    assert middle - top == pytest.approx(foot - middle, abs=2)


@pytest.mark.parametrize("is_log", [False, True])
def test_every_kind_is_printed_with_its_name_and_users_text_stays_text(is_log):
    assert set(get_args(Kind)) == set(STYLES)
    x, y = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    marks = [Mark(kind, x, y, 0, f"_{kind} $x$ <b>", y + 1, right=x + 1, texts=("a", "b")) for kind in STYLES]
    svg = as_bytes(
        Drawing([Panel(marks, log_x=is_log, log_y=is_log)], 1, page=Page(has_sample_marks=True)),
        ".svg",
        footnote="A & $B$",
    )
    texts = {each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"A & $B$", *(each.name for each in marks)} <= texts


def test_an_unknown_format_is_refused():
    with pytest.raises(EtascopeError, match=r"\.png, \.svg or \.pdf"):
        as_bytes(Drawing([Panel([])], 1), ".jpg")
