"""Where a command's result goes."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from instil.cli.recognition import PLAIN, Form, Kind, checksum_line, is_output
from instil.errors import InstilError

OutFile = Annotated[
    Path | None, Option(metavar="FILE", help="The file to write.  [default: standard output]")
]


def write_text(text: str, out: Path | None) -> None:
    from instil.io.writing import write_atomically

    write_atomically(out, text.encode()) if out else sys.stdout.write(text)


def write_rules(text: str, out: Path | None, kind: Kind) -> None:
    """Write rules with a checksum, which tells generated rules from edited ones."""
    # A file that already holds these rules without a checksum is safe to replace.
    if out and not _holds(out, text.encode()):
        check_destination(out, kind=kind)
    write_text(text + checksum_line(text, kind), out)


def check_destination(
    out: Path, *sources: str | Path | None, kind: Kind | None = None, form: Form = PLAIN
) -> None:
    """Refuse to replace an input or, given a `kind`, any file but an earlier output of it."""
    name = f"--out {str(out)!r}"
    if out.is_dir() or not out.parent.is_dir():
        cause = "is a folder" if out.is_dir() else "is in a folder that does not exist"
        raise InstilError(f"{name} {cause}. Name a file in an existing folder.")
    # Some writers expand a tilde. A pipe or a device has no content to lose.
    for file in filter(Path.is_file, {out, _expanded(out)}):
        if is_among(file, *sources):
            raise InstilError(f"{name} would replace an input. Name another file.")
        if kind and file.stat().st_size and not is_output(file, kind, form):
            raise InstilError(
                f"{name} would replace a file that is not an unedited output of {kind}. Name "
                "another file, or delete this one first."
            )


def is_among(file: Path, *sources: str | Path | None) -> bool:
    """Whether `file` is one of `sources`, under any spelling or through links."""
    paths = (_expanded(each) for each in sources if each)
    return any(path.exists() and file.samefile(path) for path in paths)


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises)


def _holds(file: Path, data: bytes) -> bool:
    return file.is_file() and file.stat().st_size == len(data) and file.read_bytes() == data
