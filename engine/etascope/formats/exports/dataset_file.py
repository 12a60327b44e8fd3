"""Writing the simulated data set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from etascope.analyses.dataset.codes import CategoryKey
from etascope.core.errors import EtascopeError
from etascope.core.notes import Note, as_notes
from etascope.core.progress import Progress, no_progress
from etascope.formats.exports.record import Record, recorded, recorded_together, side_files_of
from etascope.formats.exports.table_writers import SUFFIXES, Lines, check_limits, prepared, write_parts
from etascope.formats.files import Drafts, PathLike, digest_of
from etascope.simulation.dataset import Dataset, without_columns


@dataclass(frozen=True)
class WrittenDataset:
    files: list[Path]
    notes: tuple[Note, ...]  # The data set's own, and then how the file differs from the data set.


def write_frames(
    parts: Iterable[pd.DataFrame | Lines],
    path: PathLike,
    record: Record | None = None,
    *,
    rows: int = 0,
    missing: str = ".",
    progress: Progress = no_progress,
    findings: Callable[[], Iterable[str]] = tuple,
) -> list[str]:
    """Write a table, and return what its format made necessary. Given `rows`, a limit is found at once.

    `findings` gives what was found out while the parts were made, for the record.
    """
    with recorded(Path(path), record) as draft:
        notes = write_parts(parts, Path(path), draft, rows=rows, missing=missing, progress=progress)
        if record:
            record.notes += filter(None, [*findings(), *notes])
    return notes


def _ready(
    omit: Sequence[str], suffix: str, missing: str, frame: pd.DataFrame
) -> tuple[pd.DataFrame | Lines, list[str], bool]:
    """The part to write, cautions about it, and whether it holds any result."""
    chosen, cautions = without_columns(frame, omit)
    return prepared(chosen, suffix, missing), cautions, bool(frame["IPRED"][frame["EVID"] == 0].notna().any())


def write_dataset(
    dataset: Dataset,
    path: PathLike,
    record: Record | None = None,
    *,
    for_nonmem: bool = False,
    missing: str = ".",
    progress: Progress = no_progress,
) -> WrittenDataset:
    """Write the data set. For NONMEM, text becomes codes, with their key beside it."""
    check_limits(Path(path), rows := dataset.row_count())
    key, out = CategoryKey(dataset.run), Path(path)
    made = dataset.finished(partial(_ready, dataset.omit, out.suffix, missing), in_time_order=for_nonmem)

    cautions: dict[str, None] = {}

    def parts() -> Iterator[pd.DataFrame | Lines]:
        any_result = not len(dataset.run.events.observations)
        for part, part_cautions, has_result in made:
            any_result |= has_result
            cautions.update(dict.fromkeys(part_cautions))
            if for_nonmem:
                key.coded(part.texts if isinstance(part, Lines) else part)
            yield part
        if not any_result:
            raise EtascopeError(dataset.warning)

    key_file = out.with_suffix(".key.csv")
    with recorded_together(out, record) as drafts, closing(made):
        changes = write_parts(parts(), out, drafts.of(out), rows=rows, missing=missing, progress=progress)
        side_files = {}
        if len(codes := key.to_frame()):
            side_files[key_file.name] = _write_key(codes, key_file, out, drafts)
        elif _is_own_key(key_file, out):
            drafts.remove(key_file)
        elif key_file.exists():
            changes.append(f"{key_file.name} is from elsewhere, and does not describe {out.name}.")
        cautions.update(dict.fromkeys(changes))
        notes = as_notes([*dataset.notes, *cautions])
        if record:
            record.notes += filter(None, [*notes, dataset.warning])
            record.side_files = side_files
    return WrittenDataset([out, *map(out.with_name, side_files)], notes)


def _is_own_key(key_file: Path, out: Path) -> bool:
    """Whether it is the unchanged key of the data set that is being replaced, and of no other."""
    digest = digest_of(key_file)
    others = [other for other in map(out.with_suffix, SUFFIXES) if other != out and other.exists()]
    served = [each for each in (out, *others) if digest and side_files_of(each).get(key_file.name) == digest]
    return served == [out]


def _write_key(codes: pd.DataFrame, key_file: Path, out: Path, drafts: Drafts) -> str | None:
    """Returns the key's digest."""
    write_parts([codes], key_file, draft := drafts.of(key_file))
    digest = digest_of(draft)
    if key_file.exists() and digest != digest_of(key_file) and not _is_own_key(key_file, out):
        raise EtascopeError(
            f"The key to the codes would replace {key_file}, which was changed or belongs to another file. "
            "Move it, or choose another name for the result."
        )
    return digest
