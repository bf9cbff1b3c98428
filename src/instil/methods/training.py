"""Trains the candidates of many fits together, and then retrains each fit's best candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from instil.data.splits import tuning_folds
from instil.engine.population import state
from instil.engine.rows import Rows
from instil.engine.trainer import Checkpoint, Member, train
from instil.errors import InstilError, suggest
from instil.methods.interface import TrainingSet
from instil.methods.tuning import Candidate, Score, Tuner
from instil.nn.educated import Educated

_SHARE_WORTH_TRAINING_AGAIN = 0.1


class Fit:
    """An untrained module, the rows that it will learn from, and its candidates."""

    def __init__(self, module: Educated, training: TrainingSet, tuner: Tuner) -> None:
        sample = training.sample
        if sample.weights is not None and not module.takes_weights:
            raise InstilError(
                "This injector's loss takes no weights. Give it a parameter named weights, or fit "
                "without them."
            )
        if not (module.learns_from_unlabelled or sample.labelled.all()):
            sample = sample.take(sample.labelled)
        sample = module.augmented(sample, training.seed)
        self.module, self._tuner = module, tuner
        # The sample is not kept, since a study cannot hold those of all its fits in memory.
        self._seed, self._traced, self._labelled = (
            training.seed,
            training.traced,
            sample.labelled.sum(),
        )
        self._rows = Rows.of(sample, training.knowledge, module)
        self._candidates = tuner.candidates(module.injected, replace(training, sample=sample))
        if not self._candidates:
            raise InstilError("The tuner gave no candidates. It must give at least one.")
        candidates = self._candidates if len(self._candidates) > 1 else []
        splits = tuning_folds(sample, tuner.splitter, training.seed) if candidates else []
        self._held_out = sum(len(split.held_out) for split in splits)
        self.teams: dict[Candidate, list[Member]] = {}
        for candidate in candidates:
            member = self._member(candidate, team=object())
            self.teams[candidate] = [replace(member, training=t, validation=v) for t, v in splits]

    def _member(self, candidate: Candidate, **rest: Any) -> Member:
        decay = candidate.decay / self._labelled
        buffers = {self._place_of(name, value): value for name, value in candidate.buffers.items()}
        rest |= {"traced": self._traced, "buffers": buffers}
        return Member(self.module, self._rows, candidate.steps, self._seed, decay, **rest)

    def _place_of(self, name: str, value: Tensor | float) -> int:
        places = {id(tensor): place for place, tensor in enumerate(state(self.module))}
        saved = {k: v for k, v in self.module.injected.named_buffers() if id(v) in places}
        if name not in saved:
            raise InstilError(
                f"The tuner names {name!r}, which is not a saved buffer of the module. Create a "
                f"setting to tune with register_buffer, not as a parameter. {suggest(name, saved)}"
            )
        if not saved[name].is_floating_point() and (torch.as_tensor(value) % 1).any():
            raise InstilError(
                f"The buffer {name!r} holds whole numbers, not {value}. Make it a float."
            )
        return places[id(saved[name])]

    def final(self, checkpoints: Mapping[Member, Checkpoint]) -> Member:
        if not self.teams:
            return self._member(self._candidates[0])
        # Unlabelled rows raise the weights of labelled ones, so the scores are scaled back.
        share = self._labelled / len(self._rows)
        best = {each: checkpoints[team[0]] for each, team in self.teams.items()}
        scores = {
            candidate: Score(found.loss * share, found.error * share, found.steps, self._held_out)
            for candidate, found in best.items()
        }
        chosen = self._tuner.choose(scores, self.module.knowledge.target)
        if chosen not in scores:
            return self._member(chosen)
        if self._held_out <= _SHARE_WORTH_TRAINING_AGAIN * self._labelled:
            return self.teams[chosen][0]
        return self._member(replace(chosen, steps=max(scores[chosen].steps, 1)))


def train_together(fits: Sequence[Fit], tuner: Tuner) -> list[Checkpoint]:
    """Tune and train several fits at once. Their modules must have the same shape."""
    members = [member for fit in fits for team in fit.teams.values() for member in team]
    checkpoints = dict(zip(members, train(members, tuner.settings), strict=True))
    final = [fit.final(checkpoints) for fit in fits]
    untrained = [member for member in final if member not in checkpoints]
    checkpoints.update(zip(untrained, train(untrained, tuner.settings), strict=True))
    return [checkpoints[member] for member in final]
