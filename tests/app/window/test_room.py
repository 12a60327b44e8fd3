"""At 1366 by 768 the result is the largest thing, nothing is cut, and no pane moves by itself."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from etascope.formats.library.bundled import examples
from etascope.formats.project_file import read_project
from looks import cut_labels, cut_plot_texts, data_areas
from user import LEFT, drain_events

QUARTER = 1366 * 768 / 4


def open_example(user, drug):
    path = next(path for title, path in examples().items() if title.startswith(drug))
    project = read_project(path).having(("subjects",), 100).having(("uncertainty", "draws"), "20")
    user.start_afresh(project)
    user.profiles()
    user.wait_for_workers()


def is_in_view(widget):
    widget = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
    return widget.isVisible() and widget.visibleRegion().boundingRect() == widget.rect()


@pytest.mark.parametrize("title", examples())
def test_the_plot_has_its_room_with_parameters_etas_and_doses_in_view(user, title):
    open_example(user, title)
    window = user.window
    areas = data_areas(window.profiles.plot)
    assert min(height for _, height in areas) >= 300 and is_in_view(window.profiles.plot)
    assert sum(width * height for width, height in areas) >= QUARTER
    assert not cut_labels(window) and not cut_plot_texts(window)
    named = {each.accessibleName(): each for each in window.findChildren(QWidget) if each.isVisible()}
    etas = [each for name, each in named.items() if name.startswith("Draws of ")]
    assert len(etas) == len(window.session.model.effects)
    assert all(map(is_in_view, [*etas, named["Doses"], named["Regimens"]]))
    assert not named["Doses"].verticalScrollBar().isVisible()


def test_five_groups_each_have_a_tall_panel(user):
    open_example(user, "Levetiracetam")
    user.type("Split at", "10, 15, 22, 40")
    user.profiles()
    areas = data_areas(user.window.profiles.plot)
    assert len(areas) == 5 and all(width >= 150 and height >= 300 for width, height in areas)


def test_no_tab_or_regimen_moves_a_pane(user):
    open_example(user, "Vancomycin")
    window = user.window

    def places():
        drain_events()
        return [(each.mapTo(window, QPoint()), each.size()) for each in window.workspace.panes]

    before = places()
    for tabs in (window.side, window.views):
        for index in range(tabs.count()):
            user.open_tab(tabs.tabText(index))
            user.wait_for_workers()
            assert places() == before and not cut_labels(window) and not cut_plot_texts(window)
    regimens = user.find("Regimens")
    user.qtbot.mouseClick(
        regimens.viewport(), LEFT, pos=regimens.visualItemRect(regimens.item(2, 0)).center()
    )
    assert window.panels.regimens.index == 2 and places() == before


def test_the_checks_notice_a_label_that_is_cut(user):
    field = user.find("Seed")
    width = field.width()
    field.setFixedWidth(8)
    try:
        assert cut_labels(user.window) == ["CountField “Seed”: 1"]
    finally:
        field.setFixedWidth(width)


def test_the_end_of_the_plot_is_typed_in_the_unit_that_stands_after_it(user):
    user.choose("Time axis unit", "day")
    assert user.window.profiles.question.text().endswith("until 5 day.")
    user.type("Plot until", "3")
    assert user.profiles().curves[0].times[-1] == pytest.approx(3)
    user.choose("Time axis unit", "h")
    assert user.profiles().curves[0].times[-1] == pytest.approx(72)
    assert user.window.profiles.question.text().endswith("until 3 day, with time in h.")


def test_a_typed_regimen_is_added_and_a_wrong_one_stays_with_its_cause(user):
    user.open_tab("Targets")
    user.type("New target", "Cmax < 100")
    user.type("New regimen", "250 mg biweekly")
    assert user.find("New regimen").text() == "250 mg biweekly" and len(user.project.regimens) == 1
    assert user.find("New regimen").property("wrong")
    user.type("New regimen", "250 mg once")
    listed, shares = user.find("Regimens"), user.result(user.window.panels.regimens.feed).on_target
    assert [listed.item(row, 0).text() for row in range(2)] == ["500 mg once (ref.)", "250 mg once"]
    assert listed.item(1, 1).text().startswith(f"{shares['250 mg once'].within:.1f}% (")
    field = user.find("New regimen")
    user.qtbot.keyClicks(field, "100 mg once")
    user.qtbot.keyClick(field, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    assert listed.item(1, 0).text() == "100 mg once" and listed.rowCount() == 2
