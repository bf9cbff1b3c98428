"""The robustness study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from instil.errors import InstilError
from instil.fuzzy.logics import Logic
from instil.knowledge.theory import BINDING_OPTIONS, Theory
from instil.robustness.runs import RUN_KEY
from instil.studies.chunks import Measurements
from instil.studies.executors import LocalPool
from instil.studies.options import Options, check_whole, make_plan
from instil.studies.plan import Chunk, Plan
from instil.studies.record import audit_whole_table, record
from instil.studies.result import StudyResult


def study(
    X: pd.DataFrame,
    y: Any,
    theory: Theory,
    *,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    degrade: Sequence[Any] | Mapping[Any, Sequence[float] | None] | None = None,
    repeats: int | None = None,
    metric: Any = None,
    preset: str = "default",
    split: str | None = None,
    logic: str | Logic = "godel",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
    name: str = "data",
    notes: Sequence[str] = (),
    **settings: Any,
) -> StudyResult:
    """Train each method on degraded rows, and test it on clean ones.

    `methods` holds names and injectors, or maps names to them; `plain` always takes part.
    `degrade` holds names and functions `(X, y, level, rng) -> (X, y)`, or maps them to levels.
    `metric` is a name, a function `(y, predicted)` or a `Metric`. `split` is "fresh" or "fixed".
    `settings` may hold the options of `Theory.bind`, and `network`, `hidden`, `learning_rate`,
    `batch_size`, `epochs` and `device`. What is left unset comes from the `preset`, "default" or
    "paper". `name` and `notes` go in the report.
    """
    if not isinstance(theory, Theory):
        raise InstilError("theory must be a Theory: use Theory.read(path) or Theory.parse(text).")
    jobs = joblib.cpu_count() if jobs in (None, -1) else jobs
    check_whole("jobs", jobs, least=1)
    binding = {key: value for key, value in settings.items() if key in BINDING_OPTIONS}
    training = {key: value for key, value in settings.items() if key not in binding}
    knowledge, sample = theory.bind_rows(X, y, **binding)
    options = Options(methods, degrade, repeats, metric, preset, split, logic, seed, training)
    plan, scored_by = make_plan(theory, knowledge, sample, options)

    chunks = plan.chunks()
    results = LocalPool(jobs).run(plan, chunks)
    # This process has nothing else to do while the workers run.
    saved = {"name": name, **record(plan, options), "notes": list(notes)}
    saved["audit"] = audit_whole_table(plan, np.flatnonzero(sample.labelled))
    runs = _runs(plan, _collect(plan, chunks, results, progress), name)
    return StudyResult.of(runs, scored_by, saved)


def _collect(
    plan: Plan,
    chunks: Sequence[Chunk],
    results: Iterator[tuple[Chunk, Measurements]],
    visible: bool,
) -> dict[str | None, Measurements]:
    measured: dict[str | None, Measurements] = {chunk.method: {} for chunk in chunks}
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(
        *columns,
        console=Console(stderr=True),
        disable=not visible,
        speed_estimate_period=float("inf"),
        refresh_per_second=2,
    ) as bar:
        description = f"{len(plan.cells) * len(plan.methods):,} runs"
        task = bar.add_task(description, total=sum(chunk.cost for chunk in chunks))
        # Anchors the estimate of speed at the start, not at the first chunk's end.
        bar.advance(task, 1e-9)
        for chunk, measurements in results:
            measured[chunk.method] |= measurements
            bar.advance(task, chunk.cost)
    return measured


def _runs(plan: Plan, measured: Mapping[str | None, Measurements], name: str) -> pd.DataFrame:
    cells = plan.cells
    conditions = [
        cells[start : start + plan.repeats] for start in range(0, len(cells), plan.repeats)
    ]
    rows = [
        dict(zip(RUN_KEY, (name, cell.degradation, cell.level, method, cell.repeat), strict=True))
        | measured[None][cell]
        | measured[method][cell]
        for condition in conditions
        for method in plan.methods
        for cell in condition
    ]
    return pd.DataFrame(rows)
