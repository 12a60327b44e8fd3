import re
from pathlib import Path

import tour

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tour_can_be_followed_and_has_its_pictures(user):
    pictures = re.findall(r"\(images/(.*)\.png\)", (DOCS / "tour.md").read_text(encoding="utf-8"))
    assert list(tour.steps(user)) == pictures
    assert all((DOCS / "images" / f"{name}.png").is_file() for name in pictures)
    assert not user.messages()
