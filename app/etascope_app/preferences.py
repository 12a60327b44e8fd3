"""User settings that are kept between runs of the application."""

import json
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from PySide6.QtCore import QSettings

_Value = TypeVar("_Value")


def remember(key: str, value: object) -> None:
    QSettings().setValue(key, json.dumps(value))


def recall(key: str, kind: type[_Value], default: _Value) -> _Value:
    """A setting that is missing or damaged gives the default."""
    stored = QSettings().value(key)
    try:
        return TypeAdapter(kind).validate_json(str(stored)) if stored else default
    except ValidationError:
        return default
