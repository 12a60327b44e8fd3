"""The steps of docs/tour.md, for its test and for its pictures."""

import pytest

from user import LEFT


def back_to_start(user):
    user.window.session.history.setClean()
    user.click("Start page")


def steps(user):
    """Yields the name of each picture, when the window shows it."""
    window = user.window
    user.menu("&File", "Start pa&ge")
    user.click("Leave the start page")
    for _ in user.drag("CL slider", 0.5, 0.55, 0.6):
        user.profiles()
    user.pick("Add a random effect", "CL")
    user.fill("Doses", 0, Every="24", Doses="5")
    assert len(user.profiles().spreads) == 2
    yield "window-light"

    back_to_start(user)
    user.click("Drug: Vancomycin")
    user.type("New regimen", "1.5 g over 1 h q12h for 7 days")
    user.open_tab("Targets")
    user.type("New target", "AUC24 400-600 at steady state")
    shares = user.result(window.pages["Targets"].feed).on_target.values()
    assert [each.within for each in shares] == pytest.approx([41, 29], abs=0.6)
    yield "tour-targets"

    user.open_tab("Population")
    user.choose("CRCL distribution", "Uniform")
    user.type("CRCL Min", "20")
    user.type("CRCL Max", "150")
    user.open_tab("Dose finder")
    user.choose("Split by", "CRCL")
    user.type("Split at", "50, 90")
    user.type("Intervals", "12, 24")
    user.result(window.pages["Dose finder"].feed)
    assert "90% cannot be reached" in window.pages["Dose finder"].verdict.text()
    yield "tour-finder"
    user.open_tab("Model")

    back_to_start(user)
    user.pick("Fit data", "The theophylline study")
    user.wait(lambda: user.project.fitting.fits)
    assert f"{user.project.fitting.fits[0].result.ofv:.2f}" == "116.80"
    pages = user.find("Pages of the fit")
    item = next(each for row in range(pages.count()) if (each := pages.item(row)).text() == "VPC")
    pages.scrollToItem(item)
    user.qtbot.mouseClick(pages.viewport(), LEFT, pos=pages.visualItemRect(item).center())
    user.result(window.pages["Fit"].feed)
    yield "tour-fit"

    user.click("Use in simulation")
    user.open_tab("Targets")
    assert "95% from parameters alone" in user.result(window.pages["Targets"].feed).tables[0].headings
