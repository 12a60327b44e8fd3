"""From each released version of the project file to the next. A step works on the file's own content."""

from collections.abc import Callable
from typing import Any

Content = dict[str, Any]


def _from_version_1(content: Content) -> Content:
    for listed in (content.get("regimens", ()), content.get("fitting", {}).get("fits", ())):
        for number, each in enumerate(listed, start=1):
            each["id"] = number
    return content


_STEPS: tuple[Callable[[Content], Content], ...] = (_from_version_1,)
VERSION = len(_STEPS) + 1


def migrate(content: Content, version: int) -> Content:
    """The content of a file of that version, as today's version would hold it."""
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content
