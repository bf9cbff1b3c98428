"""The finished work of a study. With a folder, each chunk is on disk as soon as it ends."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from instil.errors import InstilError, listed, notify
from instil.robustness.runs import RUN_KEY
from instil.studies.folder import (
    CHUNK_FILES,
    CHUNKS,
    MEND,
    check_unused,
    clear,
    save_settings,
    saved_settings,
)
from instil.studies.identity import differences, identify, merged
from instil.studies.plan import Cell, Chunk, Measurements, Plan
from instil.tables.writing import write_atomically


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._measured: dict[str | None, Measurements] = defaultdict(dict)
        self._folder: Path | None = None

    def keep_in(self, folder: Path, settings: dict[str, Any], *, overwrite: bool) -> dict[str, Any]:
        """Take up the work that is there. Returns the settings, with the folder's identity."""
        identity = identify(self._plan)
        saved = {} if overwrite else saved_settings(folder)
        if overwrite:
            clear(folder)
        elif "identity" not in saved or _lost_its_chunks(folder):
            check_unused(folder)
        elif changed := differences(saved["identity"], identity):
            if any(folder.glob(CHUNK_FILES)):
                raise InstilError(
                    f"The folder {str(folder)!r} holds another study, which differs in: "
                    f"{', '.join(changed)}. {MEND}"
                )
            saved = {}
        known = {"identity": merged(saved.get("identity", {}), identity)}
        # Until this study ends, the rest of the settings describe the report that is there.
        save_settings(folder, (saved or settings) | known)
        self._folder = folder
        for file in sorted(folder.glob(CHUNK_FILES)):
            self._load(file)
        self._tell_of_reuse(saved.get("versions", settings["versions"]), settings["versions"])
        return settings | known

    def _load(self, file: Path) -> None:
        try:
            chunk = json.loads(file.read_bytes())
            self._take(chunk["method"], {Cell(*cell): dict(each) for cell, each in chunk["runs"]})
        except (ValueError, KeyError, TypeError):
            notify(f"{str(file)!r} is damaged, so its runs are done again.")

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
        if self._folder:
            data = json.dumps({"method": chunk.method, "runs": list(numbers.items())}).encode()
            name = f"chunk-{hashlib.sha256(data).hexdigest()[:16]}.json"
            write_atomically(self._folder / CHUNKS / name, data, make_folder=True)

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


def _lost_its_chunks(folder: Path) -> bool:
    """As a copy from `StudyResult.save` has. Its runs must not be replaced unasked."""
    return (folder / "runs.csv").exists() and not any(folder.glob(CHUNK_FILES))
