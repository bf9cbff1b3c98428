"""A user's file as bytes or as text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from instil.errors import InstilError, nearest, notify

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_bytes(path: str | os.PathLike[str], what: str) -> bytes:
    """The content of a local file. `what` names it in errors, as in "rule file"."""
    file, name = Path(os.path.expanduser(path)), os.fspath(path)  # noqa: PTH111 (Path's raises)
    try:
        if not file.is_dir():
            return file.read_bytes()
    except FileNotFoundError:
        raise InstilError(f"The {what} {name!r} does not exist. {_mend(name, file)}") from None
    except OSError as error:
        raise InstilError(
            f"Cannot read the {what} {name!r}: {error.strerror}. Check the path and its "
            "permissions."
        ) from None
    raise InstilError(f"The {what} {name!r} is a folder. Name a file inside it.")


def read_text(path: str | os.PathLike[str], what: str) -> str:
    """The text of a local file, with no byte-order mark and with "\\n" ending its lines."""
    return decode(read_bytes(path, what), path, what)


def decode(
    data: bytes, path: str | os.PathLike[str], what: str, encoding: str | None = None
) -> str:
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InstilError(
                f"Cannot read {os.fspath(path)!r} as {encoding}: {error}. Check --encoding."
            ) from None
    # Detection by statistics fails on short files, so the first encoding that fits is taken.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    text, name = str(match), os.fspath(path)
    if match is None or "\0" in text:
        raise InstilError(
            f"The {what} {name!r} holds binary data, not text. Check that it is the right file, "
            "unpack it if it is compressed, or save it as UTF-8."
        )
    if not match.encoding.startswith("utf"):
        mend = "pass --encoding" if what == "data file" else "save it as UTF-8"
        notify(f"Read {name!r} as windows-1252. If letters look wrong, {mend}.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _mend(name: str, file: Path) -> str:
    if "://" in name:
        return "Only local files are read: download it first."
    if near := nearest(file.name, (other.name for other in file.parent.glob("*"))):
        return f"Did you mean {' or '.join(repr(str(file.with_name(n))) for n in near)}?"
    return "Check the path."
