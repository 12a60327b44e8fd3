"""The Residual error menu and its fields, which come from the observation models."""

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel
from scipy import stats

from etascope.formats.report.html import write_report


def test_student_t_tails_are_chosen_edited_drawn_and_reported(user, tmp_path):
    user.type("V CV %", "0")
    user.choose("Residual error", "Log-normal")
    user.type("Sigma of log", "0.3")
    user.choose("Residual error", "Log-normal, t tails")
    assert [user.find(name).text() for name in ("Sigma of log", "Degrees of freedom")] == ["0.3", "5"]
    user.type("Degrees of freedom", "2.5")
    assert "~ lnorm(log.sd) + dt(t.df)" in user.project.model and "t.df <- c(0, 2.5)" in user.project.model

    user.choose("Values", "measured")
    low, high = user.profiles().curves[0].bands[90]
    assert np.log(high[-1] / low[-1]) == pytest.approx(2 * 0.3 * stats.t.ppf(0.95, 2.5), rel=0.1)

    write_report(user.project, tmp_path / "report.html", "Report")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Degrees of freedom of the Student-t tails" in page and "lnorm(log.sd) + dt(t.df)" in page

    user.type("Degrees of freedom", "0")
    assert any(
        "must be above 0" in each.text() for each in user.window.findChildren(QLabel) if each.isVisible()
    )
    assert "t.df <- c(0, 2.5)" in user.project.model
    user.choose("Residual error", "Log-normal")
    assert "t.df" not in user.project.model and user.find("Sigma of log").text() == "0.3"
