"""Whole jobs, built from a library model with the mouse and the keyboard."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication, QInputDialog

from user import LEFT, drain_events


def table(user, view, name):
    user.result(view.feed)
    cells = user.find(name).cells
    return pd.DataFrame(cells.rows, columns=cells.headings)


def rename(user, name):
    def answer(dialog):
        dialog.setTextValue(name)
        dialog.accept()

    user.when_asked(QInputDialog, answer)
    user.pick("Regimen options", "Rename…")


def test_vancomycin_a_dose_for_each_band_of_kidney_function(user):
    user.menu("&Library", "Vancomycin")
    user.open_tab("Population")
    user.fill("Covariates", 0, Distribution="Uniform", Value="", Min="20", Max="150")
    user.fill("Covariates", 1, Distribution="Log-normal (median)", **{"SD, CV": "20"})
    user.choose("Split by", "CRCL")
    user.type("Split at", "50, 90")
    user.fill("Doses", 0, Time="12")
    user.fill("Doses", 1, Time="0", Amount="25 mg/kg", Route="IV", Infusion="2")
    user.choose("Dosing page", "Cycles, rounding")
    user.fill("Cycles and rounding", 1, Round_to="250", Max="3 g")
    user.open_tab("Targets")
    user.fill("Targets", 0, Measure="AUC per 24 h", Window="Steady state", At_least="400", At_most="600")
    user.open_tab("Dose finder")
    user.type("Doses to try", "250 to 2000 by 250")
    user.type("Intervals", "12, 24")
    best = table(user, user.window.pages["Dose finder"], "Best regimens")
    assert "90% cannot be reached" in user.window.pages["Dose finder"].verdict.text()
    assert best["Within %"].astype(float).between(30, 47).all()
    user.click("Add as a regimen")
    user.open_tab("Targets")
    rows = table(user, user.window.pages["Targets"], "Attainment table").set_index(["CRCL", "Regimen"])
    rows = rows[["Below %", "Within %", "Above %"]].astype(float)
    assert rows.loc[("<50", best.Regimen[0]), "Within %"] == float(best["Within %"][0])
    assert rows.loc[("<50", "Regimen 1"), "Above %"] > 85 and rows.loc[("≥90", "Regimen 1"), "Below %"] > 30
    np.testing.assert_allclose(rows.sum(axis=1), 100, atol=0.11)


def test_meropenem_target_attainment_over_mic(user):
    user.menu("&Library", "Meropenem")
    for name, hours in (("3 h", "3"), ("<b>Continuous", "8")):
        user.click("Add a regimen, as a copy of this one")
        rename(user, name)
        user.fill("Doses", 0, Infusion=hours)
    user.open_tab("Targets")
    user.fill("Targets", 0, Measure="% time above", Window="Steady state", Level="MIC", At_least="100")
    user.type("MIC", "4")
    user.click("MIC distribution switch")
    user.select_cell("MIC distribution", 0, "MIC")
    user.paste("MIC\tIsolates\n0,5\t50\n1\t0\n2\t0\n4\t50\n8\t0\n")
    rows = table(user, user.window.pages["Targets"], "Attainment table").set_index("Regimen")
    # A continuous 125 mg/h stays above 4 mg/L where clearance is below 31.25 L/h: in 98.7%.
    assert float(rows.loc["<b>Continuous", "Within %"]) == pytest.approx(98.7, abs=1.3)
    assert float(rows.loc["<b>Continuous", "Response %"]) == pytest.approx(99.3, abs=0.7)
    assert rows.Breakpoint["<b>Continuous"] == "4" and rows["Within %"].astype(float).is_monotonic_increasing
    user.click("Copy the table")
    copied = QApplication.clipboard().mimeData()
    assert copied.text().startswith("Regimen\tBelow %") and "&lt;b&gt;Continuous" in copied.html()


def test_phenytoin_titration_near_saturation(user):
    user.menu("&Library", "Phenytoin")
    user.type("Subjects", "400")
    user.open_tab("Targets")
    user.fill("Targets", 0, Measure="Cavg", Window="Steady state", At_least="10", At_most="20")
    user.open_tab("Dose finder")
    user.type("Doses to try", "250 to 300 by 25")
    user.result(user.window.pages["Dose finder"].feed)
    user.open_tab("All")
    rows = table(user, user.window.pages["Dose finder"], "All regimens").set_index("Regimen")
    assert rows.index.tolist() == [f"{dose} mg every 1 day" for dose in (250, 275, 300)]
    assert rows["No steady state %"].astype(float).tolist() == pytest.approx([8.7, 19.3, 33.9], abs=7)
    assert "no steady state" in user.window.pages["Dose finder"].banner.message.text()
    user.open_tab("Best")


def test_attainment_follows_a_drag_and_the_target_is_shaded(user):
    user.open_tab("Targets")
    user.fill("Targets", 0, Measure="Cavg", Window="0 to 120", At_least="15", At_most="25")
    user.open_tab("Profiles")
    shown = []
    for _ in user.drag("CL slider", 0.5, 0.6, 0.9):
        (shares,) = user.result(user.window.profiles.attainment.feed).on_target.values()
        assert f"{shares.within:.1f}%" in user.find("Attainment").text()
        shown.append(shares.below)
    assert shown[0] < 50 < shown[1] and user.profiles().shaded == ((15, 25),)


def test_a_dose_is_moved_by_dragging_its_mark(user):
    user.fill("Doses", 0, Every="24", Doses="3")
    user.profiles()
    drain_events()
    plot = user.window.profiles.plot
    height = plot.panels[0].named("Dose")[0].item.getData()[1][1]
    start, middle, end = (
        plot.mapFromScene(plot.panels[0].axes.getViewBox().mapViewToScene(QPointF(time, height)))
        for time in (24, 28, 33)
    )
    user.qtbot.mousePress(plot.viewport(), LEFT, pos=start)
    for point in (middle, end):
        user.qtbot.mouseMove(plot.viewport(), point)
        user.profiles()
    user.qtbot.mouseRelease(plot.viewport(), LEFT, pos=end)
    assert user.profiles().curves[0].dose_times == pytest.approx([0, 33, 48], abs=0.25)
    user.undo()
    assert not user.project.regimens[0].changes


def test_regimens_are_compared_hidden_and_given_a_reference(user, tmp_path):
    user.click("Add a regimen, as a copy of this one")
    user.fill("Doses", 0, Amount="1 g")
    user.pick("Regimen options", "Use as the reference")
    user.click("Panels switch")
    assert len(user.profiles().curves) == len(user.window.profiles.plot.panels) == 2
    user.open_tab("Exposure")
    user.choose("Measure", "Cmax")
    assert table(user, user.window.pages["Exposure"], "Exposure table")["Ratio to Regimen 2"][
        :2
    ].tolist() == [
        "0.5",
        "1",
    ]
    user.with_file(path := tmp_path / "exposure.csv", lambda: user.click("Export each subject's values…"))
    user.wait(lambda: not user.window.exports.worker.is_busy)
    assert pd.read_csv(path).groupby("REGIMEN").size().tolist() == [1000, 1000]
    user.open_tab("Sensitivity")
    assert user.result(user.window.pages["Sensitivity"].feed).strata[0].parameters[0].label == "V"
    user.pick("Regimen options", "Hide")
    assert not user.profiles().curves, "A hidden plot is not computed"
    user.open_tab("Profiles")
    assert [each.arm.name for each in user.profiles().curves] == ["Regimen 1"]


def test_rules_change_doses_and_the_history_is_shown(user):
    user.fill("Doses", 0, Every="24", Doses="3")
    user.choose("Dosing page", "Rules")
    user.fill("Rules", 0, Visits="24", If_above="-1000", Then="-50%")
    user.open_tab("Subject")
    user.type("Subject", "7")
    assert [value for name, value in user.profiles().person.facts if name.startswith("Dose")] == [
        "500 mg",
        "250 mg",
        "250 mg",
    ]


def test_no_key_is_lost_in_a_cell_that_is_clicked_twice(user, qapp, request):
    """Qt may act on a second click after the double-click interval. Here that ends after one key."""
    request.addfinalizer(partial(qapp.setDoubleClickInterval, qapp.doubleClickInterval()))
    qapp.setDoubleClickInterval(0)
    sheet = user.find("Doses")
    point = sheet.visualRect(user.select_cell("Doses", 0, "Amount")).center()
    user.qtbot.mouseClick(sheet.viewport(), LEFT, pos=point)
    for key in "1250":
        user.press(key)
        drain_events()
    user.press(Qt.Key.Key_Return)
    user.wait(lambda: user.project.regimens[0].doses[0].amount != "500")
    assert user.project.regimens[0].doses[0].amount == "1250"
