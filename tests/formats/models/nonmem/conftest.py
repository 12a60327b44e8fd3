import pytest

from formats.models.nonmem.small_run import DATA, RECORDS


@pytest.fixture
def write(tmp_path):
    def write(data=DATA, **changes):
        records = {name: text for name, text in (RECORDS | changes).items() if text is not None}
        (tmp_path / "data.csv").write_text(data)
        (tmp_path / "run.ctl").write_text("".join(f"${name} {text}\n" for name, text in records.items()))
        return tmp_path / "run.ctl"

    return write
