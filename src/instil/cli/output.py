"""Where a command's result goes."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from instil.errors import InstilError

OutFile = Annotated[Path | None, Option(metavar="FILE", help="[default: standard output]")]


def write_text(text: str, out: Path | None) -> None:
    from instil.io.writing import write_atomically

    write_atomically(out, text.encode()) if out else sys.stdout.write(text)


def check_destination(out: Path, *sources: str | Path | None) -> None:
    if out.is_dir() or not out.parent.is_dir():
        cause = "is a folder" if out.is_dir() else "is in a folder that does not exist"
        raise InstilError(f"--out {str(out)!r} {cause}. Name a file in an existing folder.")
    if out.exists() and any(
        each and Path(each).exists() and out.samefile(each) for each in sources
    ):
        raise InstilError(f"--out {str(out)!r} would replace an input. Name another file.")
