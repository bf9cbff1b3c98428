"""Atomic file writes, and CSV that is safe to open in a spreadsheet."""

import csv
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import pandas as pd

from instil.errors import InstilError
from instil.io.spelling import MISSING, guard


def write_csv(frame: pd.DataFrame, destination: Path | TextIO, copied: int = 0) -> None:
    """Write a frame without its index, so that `read_table` reads it back.

    The first `copied` columns come from the user's file, so only their formulas are escaped.
    """
    names = [guard(str(name)) for name in frame.columns]
    table = frame.set_axis(range(len(names)), axis="columns")
    texts = set(names)
    for place, cells in table.items():
        if cells.dtype.kind in "OU":
            guarded = {cell: guard(cell) for cell in cells.unique() if isinstance(cell, str)}
            if place < copied:
                guarded |= {cell: cell for cell in guarded if cell in MISSING or cell[0] == "'"}
            texts.update(guarded)
            if any(cell != safe for cell, safe in guarded.items()):
                table[place] = [guarded.get(cell, cell) for cell in cells]
    # Left bare, these could pass for the file's separator or the end of a line.
    marks = set(";|\t\r" if len(names) > 1 else ";|\t\r :~^")
    quoting = csv.QUOTE_MINIMAL if all(map(marks.isdisjoint, texts)) else csv.QUOTE_NONNUMERIC
    # A row of empty cells would be skipped on reading.
    missing = "NA" if table.isna().all(axis="columns").any() else ""
    text = table.to_csv(
        index=False, header=names, na_rep=missing, quoting=quoting, lineterminator="\n"
    )
    if isinstance(destination, Path):
        write_atomically(destination, text.encode())
    else:
        destination.write(text)


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, make_folder: bool = False
) -> None:
    """Replace a file's content. A crash leaves the old content or the new, never a part."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".instil-{secrets.token_hex(8)}.tmp"
    try:
        if make_folder:
            target.parent.mkdir(exist_ok=True)
        if Path(path).exists() and not Path(path).is_file():
            # Renaming would replace a pipe or a device, such as /dev/stdout, with a file.
            Path(path).write_bytes(data)
            return
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InstilError(
            f"Cannot write {os.fspath(path)!r}: {error.strerror}. Check that its folder "
            "exists, has room and may be written to."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
