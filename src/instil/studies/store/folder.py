"""A folder of results: its files, its settings, and its one writer."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from instil.errors import InstilError, listed
from instil.io.writing import write_atomically

FORMAT = 2
SETTINGS_FILE, CHUNKS = "study.json", "chunks"
CHUNK_FILES = f"{CHUNKS}/chunk-*.json"
_OPTIONAL_TABLES = ("costs.csv", "curves.csv", "gains.tex")
_FIGURES = ("*-metric", "*-magnitude", "learning-rows", "learning-steps", "structure")
OPTIONAL_FILES = (*_OPTIONAL_TABLES, *(f"figures/{name}.svg" for name in _FIGURES))
"""Those that one study has and the next may not."""
_TABLES_AND_REPORT = ("runs.csv", "scores.csv", "report.html", *_OPTIONAL_TABLES)
MEND = "Choose another folder, or replace its results with --overwrite (in Python, overwrite=True)."

Identity = dict[str, dict[str, str]]
"""A fingerprint for each name, in each group. Groups may gain names, but a name keeps its own."""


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
    try:
        path.mkdir(parents=True, exist_ok=True)
        held = FileLock(path / ".lock", timeout=0).acquire()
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


def check_unused(folder: Path) -> None:
    names = (SETTINGS_FILE, *_TABLES_AND_REPORT, "figures")
    present = [name for name in names if (folder / name).exists()]
    if present := present + [CHUNKS] * any(folder.glob(CHUNK_FILES)):
        raise InstilError(f"The folder {str(folder)!r} already holds {listed(present)}. {MEND}")


def remove(folder: Path, *patterns: str) -> None:
    for pattern in patterns:
        for file in folder.glob(pattern):
            file.unlink()


def clear(folder: Path) -> None:
    """Settings last, so that a crash never leaves runs to be taken for another study's."""
    remove(folder, CHUNK_FILES, *OPTIONAL_FILES, *_TABLES_AND_REPORT, SETTINGS_FILE)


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
    except (ValueError, KeyError, TypeError):
        raise InstilError(f"{str(file)!r} is not a study's settings. Move it away.") from None
    if is_newer:
        raise InstilError(f"{str(file)!r} was written by a newer Instil. Upgrade to read it.")
    return settings
