"""The robustness study."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from instil.engine.settings import is_cpu
from instil.errors import InstilError, check_whole
from instil.knowledge.circuit.logics import Logic
from instil.knowledge.theory import BINDING_OPTIONS, Theory
from instil.studies.plan.options import Options, make_plan
from instil.studies.plan.plan import Chunk, Plan
from instil.studies.result import StudyResult
from instil.studies.run import energy
from instil.studies.run.costs import COST, summary
from instil.studies.run.executors import Executor, LocalPool, Results
from instil.studies.store.folder import writing_to
from instil.studies.store.ledger import Ledger
from instil.studies.store.record import audit_whole_table, record

_JOBS_PER_GPU = 4
"""Enough to keep it busy while others prepare rows. Each takes some of its memory."""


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
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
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

    With `out`, the study saves its work in that folder as it goes, and takes up what is there.
    `scheduler` is a Dask client, cluster or address, to run on in place of `jobs` local processes.
    """
    if not isinstance(theory, Theory):
        raise InstilError("theory must be a Theory: use Theory.read(path) or Theory.parse(text).")
    binding = {key: value for key, value in settings.items() if key in BINDING_OPTIONS}
    training = {key: value for key, value in settings.items() if key not in binding}
    knowledge, sample = theory.bind_rows(X, y, **binding)
    options = Options(methods, degrade, repeats, metric, preset, split, logic, seed, training)
    plan, scored_by = make_plan(theory, knowledge, sample, options)

    executor = _executor(jobs, scheduler, plan.settings.device)
    ledger, saved = Ledger(plan), {"name": name, **record(plan, options), "notes": list(notes)}

    with nullcontext() if out is None else writing_to(out) as folder:
        if folder:
            saved = ledger.keep_in(folder, saved, overwrite=overwrite)
        chunks = ledger.left()
        with executor.run(plan, chunks) as results:
            # This process has nothing else to do while the workers start.
            saved["audit"] = audit_whole_table(plan, np.flatnonzero(sample.labelled))
            _collect(ledger, chunks, results, progress)
        if scheduler is None and is_cpu(plan.settings.device) and energy.packages():
            _meter(plan, ledger)
        saved["costs"] = {method: summary(ledger.of(method)) for method in plan.methods}
        result = StudyResult.of(ledger.runs(name), scored_by, saved)
        if folder:
            result.write(folder)
    return result


def _meter(plan: Plan, ledger: Ledger) -> None:
    clean = plan.cells[0]
    for method in plan.methods:
        if f"{COST}joules_per_prediction" not in ledger.of(method)[clean]:
            ledger.add(Chunk(method, (clean,), 0), {clean: energy.energy_of(plan, method, clean)})


def _executor(jobs: int | None, scheduler: Any, device: str) -> Executor:
    if scheduler is not None:
        if jobs is not None:
            raise InstilError("A cluster has its own workers. Give jobs or a scheduler, not both.")
        from instil.studies.run.cluster import Cluster

        return Cluster(scheduler)
    if jobs is None or jobs == -1:
        jobs = joblib.cpu_count() if is_cpu(device) else min(joblib.cpu_count(), _JOBS_PER_GPU)
    check_whole("jobs", jobs, least=1)
    return LocalPool(jobs)


def _collect(ledger: Ledger, chunks: Sequence[Chunk], results: Results, visible: bool) -> None:
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(
        *columns,
        console=Console(stderr=True),
        disable=not (visible and chunks),
        speed_estimate_period=float("inf"),
        refresh_per_second=2,
    ) as bar:
        runs = sum(len(chunk.cells) for chunk in chunks if chunk.method is not None)
        task = bar.add_task(f"{runs:,} runs", total=sum(chunk.cost for chunk in chunks))
        # Anchors the estimate of speed at the start, not at the first chunk's end.
        bar.advance(task, 1e-9)
        for chunk, measurements in results:
            ledger.add(chunk, measurements)
            bar.advance(task, chunk.cost)
