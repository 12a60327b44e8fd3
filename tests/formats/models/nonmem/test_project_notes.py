import etascope
from etascope.formats.project_file import read_project
from formats.models.nonmem.small_run import DATA


def test_a_run_without_its_final_estimates_says_so_in_the_model_text(write):
    model = etascope.parse_model(read_project(write(ESTIMATION="METHOD=1")).model)
    assert "initial estimates of run.ctl" in model.metadata["caution"]
    assert "caution" not in read_project(write()).model


def test_no_regimen_is_named_by_a_patients_id(write):
    data = DATA + "4481923,0,200,.,70\n4481923,1,.,9,70\n"
    names = [each.name for each in read_project(write(data)).regimens]
    assert names == ["Dosing history 1", "Dosing history 2"]
