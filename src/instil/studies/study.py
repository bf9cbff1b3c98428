"""The robustness study."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Literal

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from instil.engine.settings import is_cpu
from instil.errors import InstilError, check_whole
from instil.knowledge.circuit.logics import Logic
from instil.knowledge.theory import BINDING_OPTIONS, Theory
from instil.methods.catalogue import MethodLike
from instil.robustness.degradations import Confuse
from instil.robustness.metrics import Metric
from instil.studies.plan.default_metric import default_metric
from instil.studies.plan.options import Options, make_plan
from instil.studies.plan.plan import Chunk, Plan
from instil.studies.plan.splitting import Splitting
from instil.studies.result import StudyResult
from instil.studies.run import energy, left_out
from instil.studies.run.costs import COST, summary
from instil.studies.run.executors import Executor, LocalPool, Results
from instil.studies.store.folder import writing_to
from instil.studies.store.ledger import Ledger, holds_split_by_rows
from instil.studies.store.record import (
    audit_whole_table,
    calibration,
    misread_risks,
    record,
    uneven_sizes,
)

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy import Cluster as DaskCluster
    from sklearn.model_selection import BaseCrossValidator

type DegradationLike = str | Confuse | Callable[..., tuple[pd.DataFrame, ArrayLike]]

_JOBS_PER_GPU = 4
"""Enough workers to keep a GPU busy while others prepare rows. Each uses some GPU memory."""


def study[DegradationT: DegradationLike](
    X: pd.DataFrame,
    y: ArrayLike,
    theory: Theory,
    *,
    methods: "Sequence[MethodLike] | Mapping[str, MethodLike] | None" = None,
    degrade: Sequence[DegradationLike]
    | Mapping[DegradationT, Sequence[float] | None]
    | None = None,
    repeats: int | None = None,
    metric: str | Metric | Callable[..., float] | None = None,
    preset: str = "default",
    split: "str | BaseCrossValidator | None" = None,
    groups: str | ArrayLike | Literal[False] | None = None,
    time: str | ArrayLike | None = None,
    test: tuple[pd.DataFrame, ArrayLike] | None = None,
    logic: str | Logic = "godel",
    leave_out: int = 10,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: "str | Client | DaskCluster | None" = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    pdf: bool = False,
    progress: bool = True,
    name: str = "data",
    notes: Sequence[str] = (),
    **settings: object,
) -> StudyResult:
    """Measure whether the rules help when training rows are few, noisy or mislabelled.

    Each method is trained on degraded rows and tested on clean ones, on the same splits. What
    is left unset comes from the preset.

    Parameters
    ----------
    X : pandas.DataFrame
        The table, without the target.
    y : array-like of shape (rows,)
        The labels. Rows that have none are left out.
    theory : Theory
        The rules.
    methods : sequence or mapping, optional
        Names of built-in methods, `Method` objects, injectors or scikit-learn estimators. A
        mapping gives each a name of your own. "plain" always takes part.
    degrade : sequence or mapping, optional
        Names such as "drop", "noise" and "flip", or functions `(X, y, level, rng) -> (X, y)`. A
        mapping gives the levels of each.
    repeats : int, optional
        How often each method is trained at each level: 8, or 30 under the paper preset.
    metric : str, callable or Metric, optional
        What the verdict rests on: a name, a function `(y, predicted)`, or one of scikit-learn's
        scorers or metrics. By default it is accuracy, AUC where three quarters of the rows have
        one class, or R² in regression.
    preset : {"default", "paper"}, default "default"
        "paper" follows the design of the published robustness study.
    split : {"fresh", "fixed"} or a scikit-learn splitter, optional
        Whether each repeat has its own test rows. Each split of a splitter is one repeat.
    groups : str, array-like of shape (rows,) or False, optional
        Each row's subject, or the column that holds it, which is then no feature. A subject's rows
        stay on one side of every split. By default a column that is named like a subject's id is
        used, with a notice. False splits row by row.
    time : str or array-like of shape (rows,), optional
        Each row's date or other time, or the column that holds it. The latest third of the rows
        are then for testing.
    test : tuple of (X, y), optional
        Rows to test on, in place of a part of `X`.
    logic : str or Logic, default "godel"
        The fuzzy logic that combines truth values, for methods that are given by name.
    leave_out : int, default 10
        The most rules and directions that are left out in turn, to see what each is worth. In a
        larger theory, the last turn takes all the rest. 0 makes no such runs.
    seed : int, default 0
        The same seed gives the same runs, with any number of workers.
    jobs : int, optional
        The number of local processes. By default there is one for each core.
    scheduler : str, distributed.Client or cluster, optional
        A Dask cluster to run on, in place of local processes.
    out : str or path-like, optional
        A folder in which the study saves its work as it goes, and its report at the end. It resumes
        from any work that is already there.
    overwrite : bool, default False
        Whether to replace the study that the folder holds. A file that Instil did not write, or
        that has been edited, is never replaced.
    pdf : bool, default False
        Whether to write each figure to `out` as PDF, as well as SVG.
    progress : bool, default True
        Whether to show a progress bar.
    name : str, default "data"
        The table's name in the report.
    notes : sequence of str, default ()
        Remarks for the report.
    **settings : object
        The options of `Theory.bind`, and `network`, `hidden`, `learning_rate`, `batch_size`,
        `epochs` and `device`, as `RuleClassifier` takes them.

    Returns
    -------
    StudyResult
        The verdict, the scores and every run.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> options = {"degrade": {"flip": [0.3]}, "repeats": 2, "jobs": 1, "progress": False}
    >>> len(instil.study(X, y, theory, methods=["kins"], **options).runs)
    8
    """
    if not isinstance(theory, Theory):
        raise InstilError("theory must be a Theory: use Theory.read(path) or Theory.parse(text).")
    check_whole("leave_out", leave_out, least=0)
    if pdf and out is None:
        raise InstilError("pdf=True needs a folder for the figures. Pass out= as well.")
    binding: Any = {key: value for key, value in settings.items() if key in BINDING_OPTIONS}
    training = {key: value for key, value in settings.items() if key not in binding}
    theory = theory.for_table(X, y)
    may_guess = out is None or overwrite or not holds_split_by_rows(out)
    rows = Splitting.of(X, y, groups, time, test, may_guess)
    knowledge, sample = theory.bind_rows(rows.X, rows.y, **binding)
    options = Options(methods, degrade, repeats, metric, preset, split, logic, seed, training, rows)
    plan, scored_by = make_plan(theory, knowledge, sample, options)

    executor = _executor(jobs, scheduler, plan.settings.device)
    ledger = Ledger(plan)
    with nullcontext() if out is None else writing_to(out) as folder:
        earlier = ledger.take_up(folder, scored_by) if folder and not overwrite else {}
        plan = ledger.plan = left_out.with_left_out(ledger.plan, leave_out, ledger.outdated)
        scored_by, why = (scored_by, []) if scored_by else default_metric(plan)
        notes = [*why, *plan.design.notes, *uneven_sizes(plan), *notes]
        saved = {"name": name, **record(plan, options), "notes": [*notes, *misread_risks(plan)]}
        saved["why_metric"] = why
        if folder:
            saved = ledger.keep_in(folder, saved, earlier)
        chunks = ledger.left()
        with executor.run(plan, chunks) as results:
            # This process has nothing else to do while the workers start.
            if ledger.outdated and "audit" in earlier:
                saved["audit"] = earlier["audit"]
            else:
                saved["audit"] = audit_whole_table(plan, np.flatnonzero(sample.labelled))
            _collect(ledger, chunks, results, progress)
        if scheduler is None and is_cpu(plan.settings.device) and energy.packages():
            _measure_energy(plan, ledger)
        saved["costs"] = {method: summary(ledger.of(method)) for method in plan.methods}
        saved["calibration"] = calibration(plan, ledger.of)
        saved["left_out"] = left_out.summary(plan, ledger.of_left_out)
        result = StudyResult.of(ledger.runs(name), scored_by, saved)
        if folder:
            result.write(folder, pdf=pdf)
    return result


def _measure_energy(plan: Plan, ledger: Ledger) -> None:
    clean = plan.cells[0]
    for method in plan.methods:
        if (
            method not in ledger.outdated
            and f"{COST}joules_per_prediction" not in ledger.of(method)[clean]
        ):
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
        # This makes the estimate of speed count from now, not from the first chunk's end.
        bar.advance(task, 1e-9)
        for chunk, measurements in results:
            ledger.add(chunk, measurements)
            bar.advance(task, chunk.cost)
