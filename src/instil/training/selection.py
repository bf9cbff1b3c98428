"""Fits modules as a careful user would: weight decay and stopping are chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instil.injectors.educated import Educated
from instil.training.recipe import Recipe
from instil.training.rows import Rows
from instil.training.trainer import Member, Outcome, Schedule, train

PRIORS = (0.3, 3.0)
"""The candidates for weight decay, times the number of rows: less data is shrunk harder."""

_HELD_OUT_ROWS = 2000
_FOLDS = 5
_ROWS_TO_JUDGE = 60
_MAX_EPOCHS = 100
_MAX_STEPS_ON_FEW_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Task:
    module: Educated
    rows: Rows
    seed: int


def fit(tasks: Sequence[Task], recipe: Recipe) -> list[Educated | None]:
    """Each task's module, now trained, or None if it diverged. All train together."""
    schedule = Schedule(recipe.learning_rate, recipe.batch_size, device=recipe.device)
    outcomes: dict[Member, Outcome] = {}
    if recipe.epochs:
        steps = [recipe.steps(len(task.rows), recipe.epochs) for task in tasks]
        final = [Member(t.module, t.rows, n, t.seed) for t, n in zip(tasks, steps, strict=True)]
    else:
        trials = [_trials(task, recipe) for task in tasks]
        members = [member for candidates in trials for folds in candidates for member in folds]
        outcomes.update(zip(members, train(members, schedule), strict=True))
        final = [_best(task, each, outcomes) for task, each in zip(tasks, trials, strict=True)]
    untrained = [member for member in final if member not in outcomes]
    outcomes.update(zip(untrained, train(untrained, schedule), strict=True))
    return [None if outcomes[m].diverged else outcomes[m].load(m.module) for m in final]


def _trials(task: Task, recipe: Recipe) -> list[list[Member]]:
    """For each candidate, a member for each fold."""
    rows = len(task.rows)
    steps = max(_MAX_STEPS_ON_FEW_ROWS, recipe.steps(rows, _MAX_EPOCHS))
    folds = [(np.delete(np.arange(rows), held), held) for held in _held_out(task)]
    return [
        [Member(task.module, task.rows, steps, task.seed, prior / rows, *fold) for fold in folds]
        for prior in PRIORS
    ]


def _held_out(task: Task) -> list[np.ndarray]:
    """Stratified folds of the labelled rows: as many as it takes to judge by enough rows."""
    targets = task.rows.targets.numpy()
    labelled = np.random.default_rng(task.seed).permutation(np.flatnonzero(targets.any(axis=1)))
    by_class = labelled[np.argsort(targets[labelled].argmax(axis=1), kind="stable")]
    stride = min(len(by_class), max(_FOLDS, len(by_class) // _HELD_OUT_ROWS))
    folds = min(stride, -(-_ROWS_TO_JUDGE * stride // len(by_class)))
    return [by_class[fold::stride] for fold in range(folds)]


def _best(task: Task, candidates: list[list[Member]], outcomes: dict[Member, Outcome]) -> Member:
    """The best candidate: as it is if it saw nearly all rows, else to train again on all."""
    folds = min(candidates, key=lambda folds: sum(outcomes[member].loss for member in folds))
    first = folds[0]
    if first.training is not None and len(first.training) >= 0.9 * len(task.rows):
        return first
    steps = round(float(np.mean([outcomes[member].steps for member in folds])))
    return Member(task.module, task.rows, max(steps, 1), task.seed, first.decay)
