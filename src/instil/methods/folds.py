"""Rows held out from a task's training rows, and the members that are judged on them."""

import numpy as np

from instil.data.target import UNLABELLED
from instil.engine.trainer import Member
from instil.methods.injector import Task
from instil.nn.educated import Educated

_FOLDS = 5
_MOST_ROWS_PER_FOLD = 2000

Candidate = list[Member]
"""One setting, as a team with a member for each fold."""


def held_out(task: Task, rows_to_judge: int) -> list[np.ndarray]:
    """Stratified folds of the labelled rows: as many as it takes to hold that many rows."""
    random = np.random.default_rng(task.seed)
    labelled = random.permutation(np.flatnonzero(task.strata != UNLABELLED))
    by_class = labelled[np.argsort(task.strata[labelled], kind="stable")]
    stride = min(len(by_class), max(_FOLDS, len(by_class) // _MOST_ROWS_PER_FOLD))
    folds = min(stride, -(-rows_to_judge * stride // len(by_class)))
    return [by_class[fold::stride] for fold in range(folds)]


def candidate(
    task: Task, module: Educated, prior: float, steps: int, folds: list[np.ndarray]
) -> Candidate:
    """`prior` is the weight decay times the labelled rows: less data is shrunk harder."""
    everyone, team, decay = np.arange(len(task.rows)), object(), prior / task.labelled
    return [
        task.member(
            module, steps, decay, training=np.delete(everyone, held), validation=held, team=team
        )
        for held in folds
    ]


def rows_judged(folds: Candidate) -> int:
    return sum(len(member.validation) for member in folds if member.validation is not None)
