"""The finished work of a study. With a folder, each chunk is on disk as soon as it ends."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from instil.errors import InstilError, listed, notify
from instil.io.tables import read_table
from instil.io.text import read_bytes
from instil.io.writing import write_atomically
from instil.robustness.metrics import FIRST_METRICS, Metric
from instil.robustness.runs import RUN_KEY, TWIN
from instil.studies.plan.plan import Cell, Chunk, Measurements, Plan
from instil.studies.run.left_out import WITHOUT, left_out_chunks
from instil.studies.store.fingerprints import fingerprint
from instil.studies.store.folder import (
    CHUNK_FILES,
    CHUNKS,
    MEND,
    Identity,
    chunk_name,
    differences,
    merged,
    save_settings,
    saved_settings,
)
from instil.studies.store.identity import identify, in_current_format, is_robust, is_split_by_rows
from instil.studies.store.ownership import (
    USUAL_RESULTS,
    check_replaceable,
    check_unused,
    clear,
    own_results,
    register,
)


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.outdated: list[str] = []
        """The methods whose runs are complete, but were made by another version of the method."""
        self._versions = {name: method.version for name, method in plan.methods.items()}
        self._measured: dict[tuple[str | None, int], Measurements] = defaultdict(dict)
        self._folder: Path | None = None
        self._identity: Identity = {}
        self._replacement: dict[str, Any] | None = None

    def take_up(self, folder: Path, scored_by: Metric | None = None) -> dict[str, Any]:
        """Load the folder's runs, adjust `plan` to match them, and return its settings."""
        has_runs = any(folder.glob(CHUNK_FILES))
        if (
            has_runs
            and self.plan.robust
            and not is_robust(saved_settings(folder).get("identity", {}))
        ):
            self.plan = replace(self.plan, robust=False)
            notify(
                "The study in this folder includes outliers when it scales columns, and may put "
                "duplicate rows on both sides of a split. It resumes in the same way. A study in "
                "a new folder would do neither."
            )
        if has_runs:
            # Adding a metric would rerun everything, so a new one is kept only if asked for.
            had = saved_settings(folder).get("identity", {}).get("metric", {})
            kept = {
                name: each
                for name, each in self.plan.metrics.items()
                if name in FIRST_METRICS or each is scored_by or had.get(name) == fingerprint(each)
            }
            self.plan = replace(self.plan, metrics=kept)
        self._identity = identify(self.plan)
        saved = _resumable(folder, self._identity)
        known = merged(saved.get("identity", {}), self._identity)
        for file in sorted(folder.glob(CHUNK_FILES)):
            self._load(file, known)
        for method in list(self.plan.methods):
            self._choose_version(method)
        return saved | {"identity": known}

    def keep_in(
        self, folder: Path, settings: dict[str, Any], saved: dict[str, Any]
    ) -> dict[str, Any]:
        """Start saving to the folder, and return the settings with the folder's identity.

        `saved` is what `take_up` returned, or empty to replace the folder's work.
        """
        # Check now, so that the study does not fail after all its runs are done.
        check_replaceable(folder, [*USUAL_RESULTS, f"{CHUNKS}/{chunk_name(b'')}"])
        register(folder, {})
        self._folder = folder
        if not saved:
            # The old work is replaced only when this study's first chunk has finished.
            self._identity = identify(self.plan)
            self._replacement = settings | {"identity": self._identity}
            return dict(self._replacement)
        # Until this study ends, the rest of the settings describe the report that is there.
        save_settings(folder, saved if "versions" in saved else settings | saved)
        self._tell_of_reuse(saved.get("versions", settings["versions"]), settings["versions"])
        return settings | {"identity": saved["identity"]}

    def _load(self, file: Path, identity: Identity) -> None:
        if file.name != chunk_name(data := read_bytes(file, "chunk")):
            notify(f"{str(file)!r} is damaged, so its runs are done again. Delete it.")
            return
        chunk = json.loads(data)
        if changed := differences(in_current_format(chunk["identity"]), identity):
            raise InstilError(
                f"{str(file)!r} is from another study, which differs in: {', '.join(changed)}. "
                "Move that study's chunks out of the folder."
            )
        runs = {Cell(*cell): dict(each) for cell, each in chunk["runs"]}
        _add_to(self._measured[chunk["method"], chunk.get("version", 1)], runs)

    def _choose_version(self, method: str) -> None:
        """Reuse the runs of another version of a method only if they are complete."""
        others = [v for (name, v), runs in self._measured.items() if name == method and runs]
        if not others or (current := self._versions[method]) in others:
            return
        self._versions[method] = max(others)
        if not all(self._has(method, cell) for cell in self.plan.cells):
            self._versions[method] = current
            notify(
                f"The folder's runs of {method!r} are incomplete and from another version of it, "
                "so all are done again."
            )
            return
        self.outdated.append(method)
        notify(
            f"The runs of {method!r} are from another version of it. To run this version, choose "
            "another folder."
        )
        if not self._runs_of(twin := method + TWIN):
            # The current twin is a different model from that version, so it is no baseline for it.
            kept = {name: each for name, each in self.plan.methods.items() if name != twin}
            self.plan = replace(self.plan, methods=kept)

    def _runs_of(self, method: str | None) -> Measurements:
        return self._measured[method, self._versions.get(method or "", 1)]

    def _tell_of_reuse(self, then: dict[str, str], now: dict[str, str]) -> None:
        plan, cells = self.plan, self.plan.cells
        reused = sum(self._has(method, cell) for method in plan.methods for cell in cells)
        if reused:
            notify(f"The folder has {reused:,} of the {len(cells) * len(plan.methods):,} runs.")
        if reused and (changed := [name for name in now if then.get(name) != now[name]]):
            notify(f"Those runs were made with another version of {listed(changed)}.")
        asked = set(cells)
        if spare := sum(
            method not in plan.methods or cell not in asked
            for (method, _), measured in self._measured.items()
            if method is not None and WITHOUT not in method
            for cell in measured
        ):
            notify(
                f"The folder keeps {spare:,} more runs, which this report leaves out. Ask for "
                "their methods, levels and repeats to have them in it."
            )

    def _has(self, method: str | None, cell: Cell) -> bool:
        return self._runs_of(method).get(cell, {}).keys() >= set(self._columns(method))

    def _columns(self, method: str | None) -> list[str]:
        if method in self.plan.left_out:
            return list(self.plan.metrics)
        return ["magnitude"] if method is None else self.plan.measures

    def left(self) -> list[Chunk]:
        """The work that remains, in the plan's own chunks, so that resuming changes no result."""
        parts = (
            chunk._replace(cells=tuple(c for c in chunk.cells if not self._has(chunk.method, c)))
            for chunk in (*self.plan.chunks(), *left_out_chunks(self.plan))
        )
        return sorted((chunk for chunk in parts if chunk.cells), key=lambda chunk: -chunk.cost)

    def add(self, chunk: Chunk, measurements: Measurements) -> None:
        numbers = {c: {k: float(v) for k, v in each.items()} for c, each in measurements.items()}
        _add_to(self._runs_of(chunk.method), numbers)
        if not self._folder:
            return
        if self._replacement:
            clear(self._folder)
            save_settings(self._folder, self._replacement)
            self._replacement = None
        record = {
            "method": chunk.method,
            "version": self._versions.get(chunk.method or "", 1),
            "runs": list(numbers.items()),
            "identity": self._identity,
        }
        data = json.dumps(record).encode()
        write_atomically(self._folder / CHUNKS / chunk_name(data), data, make_folder=True)

    def of(self, method: str) -> Measurements:
        return {cell: self._runs_of(method)[cell] for cell in self.plan.cells}

    def of_left_out(self, name: str) -> list[dict[str, float]]:
        return [self._runs_of(name)[cell] for cell in self.plan.left_out[name].cells]

    def runs(self, name: str) -> pd.DataFrame:
        plan, cells = self.plan, self.plan.cells
        rows = [
            [name, cell.degradation, cell.level, method, cell.repeat]
            + [self._runs_of(of)[cell][key] for of in (None, method) for key in self._columns(of)]
            for start in range(0, len(cells), plan.repeats)
            for method in plan.methods
            for cell in cells[start : start + plan.repeats]
        ]
        return pd.DataFrame(rows, columns=[*RUN_KEY, "magnitude", *plan.measures])


def holds_split_by_rows(out: str | os.PathLike[str]) -> bool:
    """Whether the folder's study was split row by row. If so, resuming guesses no groups."""
    folder = Path(out).expanduser()
    has_runs = any(folder.glob(CHUNK_FILES))
    return has_runs and is_split_by_rows(saved_settings(folder).get("identity", {}))


def _add_to(known: Measurements, more: Measurements) -> None:
    known |= {cell: each | known.get(cell, {}) for cell, each in more.items()}


def _resumable(folder: Path, identity: Identity) -> dict[str, Any]:
    """The settings of the folder's study. Raises an error if this study cannot resume from it."""
    saved, runs = saved_settings(folder), folder / "runs.csv"
    holds = f"The folder {str(folder)!r} holds"
    if not any(folder.glob(CHUNK_FILES)):
        if runs.name in own_results(folder):
            raise InstilError(f"{holds} results, but no chunks to resume from. {MEND}")
        if "identity" not in saved:
            check_unused(folder, MEND)
        return {}
    if changed := differences(in_current_format(saved.get("identity", {})), identity):
        rename = " To keep its other runs, give a changed method a new name." * all(
            each.startswith("the method") for each in changed
        )
        raise InstilError(
            f"{holds} another study, which differs in: {', '.join(changed)}. {MEND}{rename}"
        )
    if runs.exists() and saved:
        methods = read_table(runs, text_columns=["method"]).get("method", ())
        if added := set(methods) - set(saved.get("identity", {}).get("method", ())):
            raise InstilError(
                f"{holds} runs of {listed(sorted(added))}, made elsewhere. Move {runs.name!r} "
                "away, or choose another folder."
            )
    return saved
