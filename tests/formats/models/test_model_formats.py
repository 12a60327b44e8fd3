import etascope
from etascope.formats.models import registry
from etascope.formats.models.format import ModelFile, ModelFormat
from etascope.formats.project_file import file_types, read_project
from etascope.formats.source_files import source_files
from etascope.project.edits.model import project_for


def test_a_format_needs_only_its_entry_in_the_tuple(tmp_path, monkeypatch):
    def text_of(path):
        return f"k <- {path.read_text().split()[1]}\nd/dt(central) <- -k * central\n"

    rates = ModelFormat(
        name="Rate",
        suffixes=(".rate",),
        recognises=lambda text: text.startswith("RATE"),
        read=lambda path: ModelFile(etascope.parse_model(text_of(path))),
        read_project=lambda path: project_for(text_of(path)),
        companion_files=lambda path: [path.with_suffix(".csv")],
    )
    monkeypatch.setattr(registry, "MODEL_FORMATS", (rates, *registry.MODEL_FORMATS))
    path = tmp_path / "drug.rate"
    path.write_text("RATE 0.25")
    assert etascope.read_model(path).parameters["k"].value == 0.25
    assert "k <- 0.25" in read_project(path).model
    assert source_files(path) == [path, tmp_path / "drug.csv"]


def test_the_open_dialog_first_offers_every_format():
    every = next(iter(file_types().values()))
    assert set(every) >= {".etascope", ".R", ".r", ".txt", ".ctl", ".mod"}
