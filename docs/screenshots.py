"""Makes the manual's pictures by following the tour. Run it under a display of at least 1366 x 768."""

import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parent


def test_pictures(user):
    import tour
    from etascope_app.theme import theme

    def shoot(name, mode):
        theme().choose(mode)
        user.profiles()
        user.qtbot.wait(400)
        user.window.grab().save(str(DOCS / "images" / f"{name}.png"))

    for name in tour.steps(user):
        if name == "window-light":
            shoot("window-dark", "Dark")
        shoot(name, "Light")


if __name__ == "__main__":
    sys.path.insert(0, str(DOCS.parent / "tests"))
    sys.exit(
        pytest.main([__file__, "-q", "-n0", "-p", "app.window.conftest"])
    )  # For its window and its user.
