"""A folder of results: its files, its settings, and the lock that allows one writer at a time."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from instil.errors import InstilError
from instil.io.writing import write_atomically

FORMAT = 2
SETTINGS_FILE, CHUNKS = "study.json", "chunks"
CHUNK_FILES = f"{CHUNKS}/chunk-{'[0-9a-f]' * 16}.json"
MEND = "Choose another folder, or replace its results with --overwrite (in Python, overwrite=True)."

Identity = dict[str, dict[str, str]]
"""A fingerprint for each name in each group. Names may be added, but no fingerprint may change."""


def differences(saved: Identity, wanted: Identity) -> list[str]:
    return [
        name if group == "setting" else f"the {group} {name!r}"
        for group, named in wanted.items()
        for name, fingerprint in named.items()
        if saved.get(group, {}).get(name, fingerprint) != fingerprint
    ]


def merged(saved: Identity, wanted: Identity) -> Identity:
    return {group: saved.get(group, {}) | named for group, named in wanted.items()}


@contextmanager
def writing_to(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Makes the folder, and keeps other writers out. The lock ends with the process."""
    path = Path(folder).expanduser()
    lock = path / ".lock"
    try:
        path.mkdir(parents=True, exist_ok=True)
        # Taking the lock would empty the file.
        if lock.is_file() and lock.stat().st_size:
            raise InstilError(
                f"{str(lock)!r} is another program's file. Move it away, or choose another folder."
            )
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise InstilError(
            f"Another study is writing to {str(path)!r}. Wait for it to end, or choose another "
            "folder."
        ) from None
    except OSError as error:
        cause = "it is a file" if path.is_file() else error.strerror
        raise InstilError(
            f"Results cannot go in {str(path)!r}: {cause}. Choose another folder."
        ) from None
    with held:
        yield path


def chunk_name(chunk: bytes) -> str:
    return f"chunk-{hashlib.sha256(chunk).hexdigest()[:16]}.json"


def save_settings(folder: Path, settings: dict[str, Any]) -> None:
    text = json.dumps(settings | {"format": FORMAT}, indent=2, ensure_ascii=False)
    write_atomically(folder / SETTINGS_FILE, f"{text}\n".encode())


def saved_settings(folder: Path) -> dict[str, Any]:
    """The settings of the study in a folder; empty if there is none."""
    file = folder / SETTINGS_FILE
    if not file.is_file():
        return {}
    try:
        settings = json.loads(file.read_bytes())
        is_newer = settings["format"] > FORMAT
        is_ours = is_newer or "test_to_train" in settings
    except ValueError, KeyError, TypeError:
        is_ours = False
    if not is_ours:
        raise InstilError(f"{str(file)!r} is not a study's settings. Move it away.")
    if is_newer:
        raise InstilError(f"{str(file)!r} was written by a newer Instil. Upgrade to read it.")
    return settings
