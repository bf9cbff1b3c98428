"""Fits as a careful user would: weight decay and stopping are chosen on held-out rows."""

import math
from collections.abc import Mapping
from typing import Any

from instil.engine.settings import Recipe
from instil.engine.trainer import Member, Outcome, Schedule
from instil.methods.folds import Candidate, candidate, held_out, rows_judged
from instil.methods.injector import Task

_LOSS_SHARE = 0.1
_ROWS_TO_JUDGE = 60
_MAX_EPOCHS = 20
_LEAST_ROWS_PER_EPOCH = 960
"""A small table gets as many steps as one of this size, since its epochs are so short."""


class Stopping:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.schedule = Schedule(recipe.learning_rate, recipe.batch_size, device=recipe.device)

    def candidates(self, task: Task) -> dict[Any, Candidate]:
        if self._recipe.epochs:
            return {}
        steps = self._recipe.steps(max(len(task.rows), _LEAST_ROWS_PER_EPOCH), _MAX_EPOCHS)
        folds = held_out(task, _ROWS_TO_JUDGE)
        return {
            (module, prior): candidate(task, module, prior, steps, folds)
            for module in task.module.candidates()
            for prior in module.outputs.priors
        }

    def final(
        self, task: Task, candidates: Mapping[Any, Candidate], outcomes: dict[Member, Outcome]
    ) -> Member:
        """The best candidate: as it is if it saw nearly all rows, else to train again on all."""
        if epochs := self._recipe.epochs:
            return task.member(task.module, self._recipe.steps(len(task.rows), epochs))

        def badness(member: Member) -> float:
            # Under wrong labels the loss alone would prefer a doubtful model to a right one.
            measured = outcomes[member].error + _LOSS_SHARE * outcomes[member].loss
            # Unlabelled rows scale the targets up, and with them what is measured.
            return measured * task.labelled / len(task.rows)

        first = next(iter(candidates.values()))
        judged = rows_judged(first)
        ranked = sorted((folds[0] for folds in candidates.values()), key=badness)
        favourite = next(each for each in ranked if each.module is first[0].module)
        least = badness(ranked[0])
        standard_error = task.module.outputs.spread_of_error(least) / math.sqrt(judged)
        best = favourite if badness(favourite) <= least + standard_error else ranked[0]
        if judged <= 0.1 * task.labelled:
            return best
        return task.member(best.module, max(outcomes[best].steps, 1), best.decay)
