"""Fits modules as a careful user would: weight decay and stopping are chosen on held-out rows."""

import math
from collections.abc import Sequence

import numpy as np

from instil.injectors.educated import Educated
from instil.tables.target import UNLABELLED
from instil.training.recipe import Recipe
from instil.training.tasks import Task
from instil.training.trainer import Member, Outcome, Schedule, train

_HELD_OUT_ROWS = 2000
_FOLDS = 5
_LOSS_SHARE = 0.1
_ROWS_TO_JUDGE = 60
_MAX_EPOCHS = 20
_MAX_STEPS_ON_FEW_ROWS = 600

Candidate = list[Member]
"""One setting, with a member for each fold."""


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


def _trials(task: Task, recipe: Recipe) -> list[Candidate]:
    rows = len(task.rows)
    steps = max(_MAX_STEPS_ON_FEW_ROWS, recipe.steps(rows, _MAX_EPOCHS))
    folds = [(np.delete(np.arange(rows), held), held) for held in _held_out(task)]
    labelled = np.count_nonzero(task.strata != UNLABELLED)
    return [
        [
            Member(module, task.rows, steps, task.seed, prior / labelled, *fold, team)
            for fold in folds
        ]
        for module in task.module.candidates()
        for prior in module.outputs.priors
        for team in [object()]
    ]


def _held_out(task: Task) -> list[np.ndarray]:
    """Stratified folds of the labelled rows: as many as it takes to judge by enough rows."""
    labelled = np.random.default_rng(task.seed).permutation(
        np.flatnonzero(task.strata != UNLABELLED)
    )
    by_class = labelled[np.argsort(task.strata[labelled], kind="stable")]
    stride = min(len(by_class), max(_FOLDS, len(by_class) // _HELD_OUT_ROWS))
    folds = min(stride, -(-_ROWS_TO_JUDGE * stride // len(by_class)))
    return [by_class[fold::stride] for fold in range(folds)]


def _best(task: Task, candidates: list[Candidate], outcomes: dict[Member, Outcome]) -> Member:
    """The best candidate: as it is if it saw nearly all rows, else to train again on all."""
    labelled = np.count_nonzero(task.strata != UNLABELLED)
    # Unlabelled rows scale the targets up, and with them what is measured.
    scale = len(task.rows) / labelled
    judged = sum(len(m.validation) for m in candidates[0] if m.validation is not None)

    def badness(folds: Candidate) -> float:
        # Under wrong labels the loss alone would prefer a doubtful model to a right one.
        outcome = outcomes[folds[0]]
        return (outcome.error + _LOSS_SHARE * outcome.loss) / scale

    ranked = sorted(candidates, key=badness)
    favourite = next(each for each in ranked if each[0].module is candidates[0][0].module)
    standard_error = task.module.outputs.spread_of_error(badness(ranked[0])) / math.sqrt(judged)
    folds = favourite if badness(favourite) <= badness(ranked[0]) + standard_error else ranked[0]
    first = folds[0]
    if judged <= 0.1 * labelled:
        return first
    steps = outcomes[first].steps
    return Member(first.module, task.rows, max(steps, 1), task.seed, first.decay)
