"""A style changes how a figure looks, never what it says."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from etascope.figures.axis_styles import figure_axes, read_axis, with_entry
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, box, labels
from etascope.figures.printing import as_bytes
from etascope.figures.styles import SERIES, series_colour
from etascope.figures.styling import styled
from etascope.formats.library.bundled import first_example
from etascope.formats.project_file import read_project, save_project
from etascope.formats.report.html import write_report
from etascope.project.figure_style import AxisStyle, FigureStyle, ReferenceLine

CMAX = "Cmax (mg/L)"
DOSES, VALUES = np.array([1.0, 2, 3]), np.array([0.0, 4, 8])


def drawing(title=CMAX, marks=()):
    own = [Mark("dots", DOSES, VALUES, 0, "A"), Mark("line", DOSES, 2 * VALUES, 1, "B"), *marks]
    return Drawing([Panel(own, "Dose (mg)", title)], 1)


def style(*axes, **details):
    return FigureStyle(figure="test", axes=axes, **details)


def y_axis(title=CMAX, **details):
    return AxisStyle(side="y", title=title, **details)


def in_style(figure, own):
    return styled(figure, "test", (own,))


def texts_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.parametrize("other", ["Cmax (nmol/L)", "AUC (mg·h/L)", "Cmin (mg/L)"])
def test_what_was_set_for_one_quantity_does_not_land_on_another(other):
    axis = y_axis(label="Peak, mg/L", low="1", high="5", lines=(ReferenceLine(value="2", label="MIC"),))
    own = style(axis, titles=(("Cmax; Dose", "Peaks"),))
    same, changed = in_style(drawing(), own), in_style(drawing(other), own)
    assert (same.heading, same.panels[0].y_title, same.panels[0].y_limits) == (
        "Peaks",
        "Peak, mg/L",
        Limits(1, 5),
    )
    (panel,) = changed.panels
    assert (panel.y_title, panel.y_limits, len(panel.marks)) == (other, None, 2)
    assert changed.heading == ("Peaks" if other.startswith("Cmax") else "")


def test_another_unit_converts_every_value_and_a_line_may_be_typed_in_either():
    lines = (ReferenceLine(value="2000"), ReferenceLine(value="2 mg/L"))
    own = style(y_axis(unit="ng/mL", high="5"), y_axis("Cmax (ng/mL)", lines=lines))
    (panel,) = in_style(drawing(marks=box(1, 1, [1, 2, 3, 4, 5], 0)), own).panels
    assert panel.y_title == "Cmax (ng/mL)" and panel.limits("y").high > 16_000
    np.testing.assert_allclose(panel.marks[0].y, 1000 * VALUES)
    np.testing.assert_allclose(panel.marks[2].summary, [1000, 2000, 3000, 4000, 5000])
    assert [each.y.tolist() for each in panel.marks if each.kind == "limit"] == [[2000], [2000]]


def test_an_axis_keeps_its_unit_where_numbers_are_written_in_the_panel():
    (panel,) = in_style(drawing(marks=[labels([2], [4], ["4"])]), style(y_axis(unit="ng/mL"))).panels
    assert panel.y_title == CMAX and panel.marks[0].y.max() == 8


def test_panels_that_share_an_axis_keep_one_range_on_a_log_scale_and_hidden_zeros_are_named():
    first, second = (Mark("dots", DOSES, factor * VALUES) for factor in (1, 100))
    figure = Drawing([Panel([first], "Dose", CMAX), Panel([second], "Dose", shares_y=True)], 2)
    shown = in_style(figure, style(y_axis(scale="log")))
    left, right = (each.limits("y") for each in shown.panels)
    assert left == right and 0 < left.low < 4 and left.high > 800 and shown.panels[1].log_y
    assert "0 or less" in shown.legend_lines[-1][0].name


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"high": "lots"}, "Type a number"),
        ({"high": "3 h"}, "Type a number"),
        ({"low": "5", "high": "5"}, "above its start"),
        ({"low": "0", "scale": "log"}, "above 0"),
        ({"lines": (ReferenceLine(label="MIC"),)}, "Type the value"),
    ],
)
def test_a_wrong_entry_says_what_is_right_and_is_not_applied(entries, cause):
    own = style(y_axis(**entries))
    (problem,) = read_axis(figure_axes(drawing())[0], own).problems.values()
    limits = in_style(drawing(), own).panels[0].limits("y")
    assert cause in problem and limits.low < 4 and limits.high > 16


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("entries", [{"low": "100"}, {"high": "0.001"}])
def test_one_end_beyond_the_data_still_gives_a_rising_axis(scale, entries):
    limits = in_style(drawing(), style(y_axis(scale=scale, **entries))).panels[0].limits("y")
    assert limits.low < limits.high and all(getattr(limits, end) == float(at) for end, at in entries.items())


@pytest.mark.parametrize("legend", ["below", "above", "right", "none"])
def test_a_file_has_the_size_the_font_the_colours_and_the_legend_that_were_asked_for(legend):
    own = style(
        width="7.62",
        height="2.5 in",
        font_size="7",
        legend=legend,
        has_sentence=False,
        colours=(("B", "#123456"),),
    )
    svg = as_bytes(in_style(drawing(), own), ".svg", (900, 400), "The question.")
    root = ElementTree.fromstring(svg)
    assert (root.get("width"), root.get("height")) == ("216pt", "180pt")
    assert set(re.findall(rb"font(?:-size)?: ([\d.]+)px", svg)) == {b"7"}
    assert b"#123456" in svg and SERIES[1].encode() not in svg and SERIES[0].encode() in svg
    assert ("B" in texts_of(svg)) == (legend != "none") and "The question." not in texts_of(svg)


def test_no_two_of_many_series_look_alike():
    looks = [
        (series_colour(SERIES, each), Mark("line", DOSES, VALUES, each).style.dash) for each in range(28)
    ]
    assert len({colour for colour, _ in looks}) == 28 and len({dash for _, dash in looks[::7]}) == 4


def test_a_style_is_saved_with_the_project_and_holds_in_the_report(tmp_path):
    own = FigureStyle(figure="profiles", axes=(y_axis("Concentration (mg/L)", label="Plasma level"),))
    save_project(
        first_example().having(("subjects",), 5).having(("figures",), (own,)), tmp_path / "p.etascope"
    )
    write_report(read_project(tmp_path / "p.etascope"), tmp_path / "r.html", "Report")
    first = re.search(r"base64,([^\"]+)", (tmp_path / "r.html").read_text(encoding="utf-8"))[1]
    assert "Plasma level" in texts_of(base64.b64decode(first))


def test_a_range_and_lines_follow_their_quantity_into_another_unit_and_are_kept_once():
    own = style(y_axis(label="Peak, mg/L", high="5", lines=(ReferenceLine(value="2", label="MIC"),)))
    changed = drawing("Cmax (ng/mL)")
    (panel,) = in_style(changed, own).panels
    assert (panel.y_title, panel.limits("y").high) == ("Cmax (ng/mL)", 5000)
    assert [each.y.tolist() for each in panel.marks if each.kind == "limit"] == [[2000]]
    edited = with_entry(own, figure_axes(changed)[0].entry_in(own).having(("lines",), ()))
    (panel,) = in_style(drawing(), edited).panels
    assert (panel.y_title, panel.limits("y").high, len(panel.marks)) == ("Peak, mg/L", 5, 2)
    in_days = style(y_axis("Tmax (day)", high="10"))
    assert in_style(drawing("Tmax (week)"), in_days).panels[0].limits("y").high == pytest.approx(10 / 7)


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_slide_has_the_steps_of_the_screen_and_sampling_times_only_if_asked_for(is_asked):
    marks = [Mark("samples", DOSES, np.full(3, 4), name="Sample")]
    panel = Panel(marks, "Time (week)", x_limits=Limits(0, 24), y_numbers=False, x_steps=(2, 4))
    own = style(width="32", height="15", font_size="16", has_sample_marks=is_asked)
    texts = texts_of(as_bytes(in_style(Drawing([panel], 1), own), ".svg"))
    assert [each for each in texts if each.isdigit()] == [str(each) for each in range(0, 25, 2)]
    assert ("Sample" in texts) == is_asked
