import json

from etascope.formats.exports.record import Record
from etascope.formats.library.bundled import first_example
from etascope.formats.report.html import write_report
from etascope.project.document import StoredTable

DATA = StoredTable(source="study.csv", lines=("ID\tTIME\tDV", "patient-17\t2\t31.5"))


def test_a_record_names_tables_of_people_without_copying_them():
    people = StoredTable(source="ward.csv", lines=("NAME\tWT", "patient-17\t61"))
    project = first_example().having(("data",), DATA).having(("population", "table"), people)
    text = Record.of("data set", project).as_json("out.csv")
    assert "patient-17" not in text
    assert [each["source"] for each in json.loads(text)["left_out"].values()] == ["study.csv", "ward.csv"]


def test_a_report_holds_no_row_of_the_study_data(tmp_path):
    write_report(first_example().having(("data",), DATA), tmp_path / "report.html", "Study")
    assert "patient-17" not in (tmp_path / "report.html").read_text(encoding="utf-8")
