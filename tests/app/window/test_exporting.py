from xml.etree import ElementTree

import pandas as pd
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication


def export(user, path, act):
    user.with_file(path, act)
    user.wait(lambda: not user.window.exports.worker.is_busy)
    assert not user.messages()
    return path


def test_the_chosen_columns_and_replicates_go_to_excel(user, tmp_path):
    user.type("Subjects", "10")
    user.click("Export data")
    user.result(user.window.dataset.feed)
    user.pick("Leave out columns or regimens", "PRED")
    user.type("Replicates", "3")
    preview = user.result(user.window.dataset.feed)
    frame = pd.read_excel(
        export(user, tmp_path / "d.xlsx", lambda: user.pick("Export as", "Excel workbook…")),
        engine="openpyxl",
    )
    assert list(frame) == preview.headings and "PRED" not in frame
    assert len(frame) == preview.total_rows and frame.ID.nunique() == 30


def test_the_file_menu_writes_tables_the_model_and_the_report(user, tmp_path):
    user.type("Subjects", "10")
    for command, name, expected in (
        ("export_parameters", "p.csv", "eta.V"),
        ("export_bands", "b.csv", "P95"),
        ("export_model", "m.R", "library(rxode2)"),
        ("export_report", "r.html", "<h2>Regimens</h2>"),
    ):
        path = export(user, tmp_path / name, user.window.commands[command].trigger)
        assert expected in path.read_text(encoding="utf-8")


def test_plots_are_written_as_vectors_and_copied(user, tmp_path):
    user.picture()
    svg, pdf = (
        export(user, tmp_path / name, lambda: user.click("Export plot")) for name in ("p.svg", "p.pdf")
    )
    drawing = ElementTree.parse(svg).getroot()
    assert "Time (h)" in "".join(drawing.itertext()) and drawing.find(".//{*}image") is None
    assert pdf.read_bytes().startswith(b"%PDF") and b"/Subtype /Image" not in pdf.read_bytes()
    canvas = user.window.effects.findChild(type(user.window.profiles.plot).__base__)
    canvas.customContextMenuRequested.emit(QPoint(5, 5))
    menu = QApplication.activePopupWidget()
    menu.actions()[0].trigger()
    menu.close()
    assert QApplication.clipboard().image().width() == 4 * canvas.viewport().width()
