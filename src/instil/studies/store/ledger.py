"""The finished work of a study. With a folder, each chunk is on disk as soon as it ends."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from instil.errors import InstilError, listed, notify
from instil.io.tables import read_table
from instil.io.text import read_bytes
from instil.io.writing import write_atomically
from instil.robustness.runs import RUN_KEY
from instil.studies.plan.plan import Cell, Chunk, Measurements, Plan
from instil.studies.store.folder import (
    CHUNK_FILES,
    CHUNKS,
    MEND,
    Identity,
    check_unused,
    clear,
    differences,
    merged,
    save_settings,
    saved_settings,
)
from instil.studies.store.identity import identify


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._measured: dict[str | None, Measurements] = defaultdict(dict)
        self._folder: Path | None = None
        self._identity: Identity = {}
        self._replacement: dict[str, Any] | None = None

    def keep_in(self, folder: Path, settings: dict[str, Any], *, overwrite: bool) -> dict[str, Any]:
        """Take up the work that is there. Returns the settings, with the folder's identity."""
        self._folder, self._identity = folder, identify(self._plan)
        if overwrite:
            # Not before this study has shown that it can run.
            self._replacement = settings | {"identity": self._identity}
            return dict(self._replacement)
        saved = _resumable(folder, self._identity)
        known = {"identity": merged(saved.get("identity", {}), self._identity)}
        for file in sorted(folder.glob(CHUNK_FILES)):
            self._load(file, known["identity"])
        # Until this study ends, the rest of the settings describe the report that is there.
        save_settings(folder, (saved or settings) | known)
        self._tell_of_reuse(saved.get("versions", settings["versions"]), settings["versions"])
        return settings | known

    def _load(self, file: Path, identity: Identity) -> None:
        if file.name != _name_of(data := read_bytes(file, "chunk")):
            notify(f"{str(file)!r} is damaged, so its runs are done again. Delete it.")
            return
        chunk = json.loads(data)
        if changed := differences(chunk["identity"], identity):
            raise InstilError(
                f"{str(file)!r} is from another study, which differs in: {', '.join(changed)}. "
                "Move that study's chunks out of the folder."
            )
        self._take(chunk["method"], {Cell(*cell): dict(each) for cell, each in chunk["runs"]})

    def _take(self, method: str | None, measurements: Measurements) -> None:
        known = self._measured[method]
        known |= {cell: each | known.get(cell, {}) for cell, each in measurements.items()}

    def _tell_of_reuse(self, then: dict[str, str], now: dict[str, str]) -> None:
        plan, cells = self._plan, self._plan.cells
        reused = sum(self._has(method, cell) for method in plan.methods for cell in cells)
        if reused:
            notify(f"The folder has {reused:,} of the {len(cells) * len(plan.methods):,} runs.")
        if reused and (changed := [name for name in now if then.get(name) != now[name]]):
            notify(f"Those runs were made with another version of {listed(changed)}.")
        asked = set(cells)
        if spare := sum(
            method not in plan.methods or cell not in asked
            for method, measured in self._measured.items()
            if method is not None
            for cell in measured
        ):
            notify(
                f"The folder keeps {spare:,} more runs, which this report leaves out. Ask for "
                "their methods, levels and repeats to have them in it."
            )

    def _has(self, method: str | None, cell: Cell) -> bool:
        return self._measured[method].get(cell, {}).keys() >= set(self._columns(method))

    def _columns(self, method: str | None) -> list[str]:
        return ["magnitude"] if method is None else list(self._plan.metrics)

    def left(self) -> list[Chunk]:
        """The plan's own chunks, so that a resumed study rounds as an unbroken one does."""
        parts = (
            chunk._replace(cells=tuple(c for c in chunk.cells if not self._has(chunk.method, c)))
            for chunk in self._plan.chunks()
        )
        return sorted((chunk for chunk in parts if chunk.cells), key=lambda chunk: -chunk.cost)

    def add(self, chunk: Chunk, measurements: Measurements) -> None:
        numbers = {c: {k: float(v) for k, v in each.items()} for c, each in measurements.items()}
        self._take(chunk.method, numbers)
        if not self._folder:
            return
        if self._replacement:
            clear(self._folder)
            save_settings(self._folder, self._replacement)
            self._replacement = None
        record = {"method": chunk.method, "runs": list(numbers.items()), "identity": self._identity}
        data = json.dumps(record).encode()
        write_atomically(self._folder / CHUNKS / _name_of(data), data, make_folder=True)

    def of(self, method: str) -> Measurements:
        return {cell: self._measured[method][cell] for cell in self._plan.cells}

    def runs(self, name: str) -> pd.DataFrame:
        plan, cells = self._plan, self._plan.cells
        rows = [
            [name, cell.degradation, cell.level, method, cell.repeat]
            + [self._measured[of][cell][key] for of in (None, method) for key in self._columns(of)]
            for start in range(0, len(cells), plan.repeats)
            for method in plan.methods
            for cell in cells[start : start + plan.repeats]
        ]
        return pd.DataFrame(rows, columns=[*RUN_KEY, "magnitude", *plan.metrics])


def _name_of(chunk: bytes) -> str:
    return f"chunk-{hashlib.sha256(chunk).hexdigest()[:16]}.json"


def _resumable(folder: Path, identity: Identity) -> dict[str, Any]:
    """The settings of the study that is there, if this one may go on from it; else an error."""
    saved, runs = saved_settings(folder), folder / "runs.csv"
    holds = f"The folder {str(folder)!r} holds"
    if not any(folder.glob(CHUNK_FILES)):
        if runs.exists():
            raise InstilError(f"{holds} results, but no chunks to resume from. {MEND}")
        if "identity" not in saved:
            check_unused(folder)
        return {}
    if changed := differences(saved.get("identity", {}), identity):
        raise InstilError(f"{holds} another study, which differs in: {', '.join(changed)}. {MEND}")
    if runs.exists() and saved:
        methods = read_table(runs, text_columns=["method"]).get("method", ())
        if added := set(methods) - set(saved.get("identity", {}).get("method", ())):
            raise InstilError(f"{holds} runs of {listed(sorted(added))}, made elsewhere. {MEND}")
    return saved
