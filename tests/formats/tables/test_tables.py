import numpy as np
import pytest

from etascope import EtascopeError, read_events

CLEAN = "ID,TIME,AMT,DV,WT,SEX\n1,0,1500,.,70.5,male\n1,0.25,.,2.125,70.5,male\n2,0,100,.,61,fémale\n"


def read(tmp_path, content):
    path = tmp_path / "events.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_events(path)


def european(text):
    return text.replace(",", ";").replace("0.", "0,").replace("2.", "2,")


SAVED_FORMS = {
    "lower case": CLEAN.replace("ID,TIME,AMT,DV", "id, Time ,amt,dv"),
    "hash": "#" + CLEAN,
    "semicolons and decimal commas": european(CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "title": "Study 12, time course\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "units row": CLEAN.replace("SEX\n", "SEX\n,h,mg,mg/L,kg,\n"),
    "units in the header": CLEAN.replace("TIME", "Time (h)"),
    "comments": CLEAN.replace("\n2", "\n# the second\n2"),
    "missing as NA": CLEAN.replace(",.,", ",NA,"),
    "missing as nothing": CLEAN.replace(",.,", ",,"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    events = read(tmp_path, SAVED_FORMS[form])
    expected = {
        "TIME": [0, 0.25, 0],
        "EVID": [1, 0, 1],
        "AMT": [1500, 0, 100],
        "DV": [np.nan, 2.125, np.nan],
        "WT": [70.5, 70.5, 61],
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(events[name], values)
    assert events["SEX"].tolist() == ["male", "male", "fémale"] and events.ids == ("1", "2")


def test_rows_marked_in_a_c_column_are_comments(tmp_path):
    assert read(tmp_path, "C,Data Desc: one,,\nC,ID,TIME,DV\n.,1,0,1\nC,1,1,2\n.,1,2,3\n")[
        "TIME"
    ].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("1500", "lots"), "line 2, column AMT: “lots” is not a number"),
        (CLEAN.replace("1500", '"1,500"'), "line 2, column AMT: “1,500” could mean 1500 or 1.500"),
        (european(CLEAN).replace("1500", "1.500"), "line 2, column AMT: .*decimal commas"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 7 cells"),
        (CLEAN.replace("WT", "time"), "two columns for TIME"),
        (CLEAN.replace("TIME", "HOURS"), "no header"),
        (CLEAN.replace("male\n1", '"male\n1'), "quotation"),
        ("TIME,AMT\nsoon,five\n1,2\n", "line 2, column TIME"),
        ("TIME,AMT\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x00\x08\x00\x81", "not a text file"),
    ],
)
def test_a_doubtful_file_is_refused_by_line_and_cause(tmp_path, content, cause):
    with pytest.raises(EtascopeError, match=cause):
        read(tmp_path, content)
