"""Which files in a folder a new fit may replace.

A new fit may replace the earlier fit in its folder, and nothing else. fit.json lists that fit's files with
their digests, so that the user's own files and edits can be told from them.
"""

import json
from collections.abc import Collection
from itertools import count
from pathlib import Path

from etascope.core.errors import EtascopeError
from etascope.formats.files import digest_of
from etascope.formats.library.catalogue import make_folder

SUMMARY = "fit.json"
# These take long to make, and only some fits have them.
_FOLLOW_UPS = ("profile.csv", "contour.csv", "bootstrap.csv", "posterior.csv")
_TABLES = ("estimates.csv", "covariance.csv", "predictions.csv", "individuals.csv", "shared.csv")
FILES = (SUMMARY, "fitted.R", *_TABLES, *_FOLLOW_UPS)


def _earlier_fit(folder: Path) -> set[str]:
    """The files that are as the fit in this folder wrote them."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return set()
    if not isinstance(summary, dict) or "etascope" not in summary:
        return set()
    digests = summary.get("files")
    if not isinstance(digests, dict):
        return set(FILES)
    return {SUMMARY, *(name for name in FILES if digests.get(name) == digest_of(folder / name))}


def _in_the_way(folder: Path, coming: Collection[str]) -> dict[str, str]:
    """Each file that would be lost, or would pass for the new fit's, with the reason."""
    earlier, found = _earlier_fit(folder), {}
    for name in (name for name in FILES if (folder / name).exists()):
        if name not in earlier:
            found[name] = "is not from a fit, or was changed since"
        elif name in _FOLLOW_UPS and name not in coming:
            found[name] = "belongs to an earlier fit, and this one makes none"
    return found


def prepare_folder(folder: Path, coming: Collection[str]) -> None:
    """Make the folder, or refuse it. `coming` names the files that the new fit will write."""
    make_folder(folder)
    if found := _in_the_way(folder, coming):
        reasons = " ".join(f"{folder / name} {reason}." for name, reason in found.items())
        raise EtascopeError(f"{reasons} Choose another folder, or move what is in the way.")


def set_aside(folder: Path, coming: Collection[str]) -> list[str]:
    """Rename what is in the way, and say so. After a long fit, refusing the folder would lose that fit."""
    notes = []
    for path in (folder / name for name in _in_the_way(folder, coming)):
        names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
        free = next(each for each in names if not each.exists())
        try:
            path.rename(free)
        except OSError as error:
            raise EtascopeError(f"{path} cannot be renamed: {error.strerror}.") from None
        notes.append(f"{path.name} is not this fit's, so it is now {free.name}.")
    return notes
