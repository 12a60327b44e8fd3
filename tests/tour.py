"""The steps of docs/tour.md, for its test and for its pictures."""

import pytest

from user import LEFT


def steps(user):
    """Yields the name of each picture, when the window shows it."""
    window = user.window
    for _ in user.drag("CL slider", 0.5, 0.55, 0.6):
        user.profiles()
    user.pick("Add a random effect", "CL")
    user.fill("Doses", 0, Every="24", Doses="5")
    assert len(user.profiles().spreads) == 2
    yield "window-light"

    user.window.session.history.setClean()
    user.menu("&Library", "Vancomycin")
    user.click("Add a regimen, as a copy of this one")
    user.fill("Doses", 0, Amount="1500")
    user.open_tab("Targets")
    user.fill("Targets", 0, Measure="AUC per 24 h", Window="Steady state", At_least="400", At_most="600")
    assert [
        each.within for _, each in user.result(window.pages["Targets"].feed).plots[0].bars
    ] == pytest.approx([41, 29], abs=0.6)
    yield "tour-targets"

    user.open_tab("Population")
    user.fill("Covariates", 0, Distribution="Uniform", Value="", Min="20", Max="150")
    user.choose("Split by", "CRCL")
    user.type("Split at", "50, 90")
    user.open_tab("Dose finder")
    user.type("Doses to try", "250 to 2000 by 250")
    user.type("Intervals", "12, 24")
    user.result(window.pages["Dose finder"].feed)
    assert "90% cannot be reached" in window.pages["Dose finder"].verdict.text()
    user.open_tab("Model")
    yield "tour-finder"

    user.window.session.history.setClean()
    user.menu("E&xamples", "Theophylline from data to a dose")
    user.open_tab("Fit")
    user.click("Fit the model")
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
    assert "95% CI" in user.result(window.pages["Targets"].feed).tables[0].headings
