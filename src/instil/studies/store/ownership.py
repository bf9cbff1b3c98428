"""Which files in a results folder Instil wrote. It replaces and removes no others."""

import base64
import hashlib
import html
from collections.abc import Iterable, Mapping
from pathlib import Path

from instil.errors import InstilError, listed
from instil.io.text import read_bytes
from instil.io.writing import write_atomically
from instil.studies.store.folder import (
    CHUNK_FILES,
    CHUNKS,
    SETTINGS_FILE,
    chunk_name,
    saved_settings,
)

MANIFEST = ".instil-checksums"
"""Holds the checksum of every result file ever written. Chunks and settings need none."""

_HEADERS = {
    "runs.csv": "dataset,degradation,level,method,repeat,",
    "scores.csv": "dataset,degradation,method,",
    "costs.csv": "method,parameters,",
    "curves.csv": "against,method,amount,score",
    "rows_worth.csv": "method,rows,rows_without,",
    "rule_worth.csv": "line,rule,worth,",
}
_FIGURES = ("learning-rows", "learning-steps", "structure", "calibration")
_LATEX = ("scores.tex", "gains.tex")
USUAL_RESULTS = (*_HEADERS, "report.html", *_LATEX, *(f"figures/{n}.svg" for n in _FIGURES))
_RESULTS = (
    *USUAL_RESULTS,
    *(f"figures/{name}.pdf" for name in _FIGURES),
    *(f"figures/*-{name}.{kind}" for name in ("metric", "magnitude") for kind in ("svg", "pdf")),
)


def own_results(folder: Path) -> dict[str, bytes]:
    """The tables, report and figures that are as Instil wrote them, by their paths in `folder`."""
    files = (file for pattern in _RESULTS for file in folder.glob(pattern) if file.is_file())
    present = {file.relative_to(folder).as_posix(): read_bytes(file, "file") for file in files}
    if lines := _manifest(folder):
        return {name: data for name, data in present.items() if _line(name, data) in lines}
    return _recognised(present) if saved_settings(folder) else {}


def check_unused(folder: Path, mend: str) -> None:
    names = [SETTINGS_FILE] * bool(saved_settings(folder)) + list(own_results(folder))
    if present := names + [CHUNKS] * any(folder.glob(CHUNK_FILES)):
        raise InstilError(f"The folder {str(folder)!r} already holds {listed(present)}. {mend}")


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Refuse if writing these results would replace a file of the user's."""
    saved_settings(folder)
    own, paths = own_results(folder), {name: folder / name for name in names}
    taken = [
        n for n, path in paths.items() if n not in own and (path.exists() or path.is_symlink())
    ]
    taken += sorted({path.parent.name for path in paths.values() if path.parent.is_file()})
    if taken:
        raise InstilError(
            f"The folder {str(folder)!r} holds {listed(taken)}, which Instil did not write or "
            "which has been edited, and the results would replace it. Move it away, or choose "
            "another folder."
        )


def register(folder: Path, results: Mapping[str, bytes]) -> None:
    """Record the results' checksums before writing, so that a crash leaves no file unrecognised."""
    lines = _manifest(folder) | {"# Instil replaces only the files that match these checksums."}
    lines |= {_line(*each) for files in (own_results(folder), results) for each in files.items()}
    write_atomically(folder / MANIFEST, "".join(f"{line}\n" for line in sorted(lines)).encode())


def clear(folder: Path) -> None:
    """Delete a study's files. Settings go last, so that a crash leaves no runs without them."""
    chunks = [
        file for file in folder.glob(CHUNK_FILES) if file.name == chunk_name(file.read_bytes())
    ]
    for file in (*chunks, *(folder / name for name in own_results(folder))):
        file.unlink()
    (folder / SETTINGS_FILE).unlink(missing_ok=True)


def _manifest(folder: Path) -> set[str]:
    file = folder / MANIFEST
    return set(file.read_text("utf-8", "replace").splitlines()) if file.is_file() else set()


def _line(name: str, data: bytes) -> str:
    # Git may change the ends of lines, which is no edit.
    digest = hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
    return f"{digest}  {name}"


def _recognised(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Recognise Instil's files by their content, in an older folder that has no manifest.

    Its report embeds the figures and the LaTeX, so those are looked for there.
    """
    page = html.unescape(files.get("report.html", b"").decode(errors="replace"))

    def is_own(name: str, data: bytes) -> bool:
        text = data.decode(errors="replace")
        if name in _HEADERS:
            return text.replace('"', "").startswith(_HEADERS[name])
        if name == "report.html":
            return '<p class="kicker">Instil robustness report</p>' in page
        if name in _LATEX:
            return f"<code>{text}</code>" in page
        return f'base64,{base64.b64encode(data).decode()}"' in page

    return {name: data for name, data in files.items() if is_own(name, data)}
