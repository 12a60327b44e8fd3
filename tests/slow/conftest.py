import pytest

from user import User, opened_window


@pytest.fixture
def user(qtbot, tmp_path):
    """With a window of their own, which they may leave in any state."""
    with opened_window(tmp_path / "settings") as window:
        user = User(qtbot, window)
        user.start_afresh()
        yield user
