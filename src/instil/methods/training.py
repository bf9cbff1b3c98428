"""Trains the candidates of many fits together, and then each fit's choice among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from instil.data.splits import folds
from instil.engine.population import state
from instil.engine.rows import Rows
from instil.engine.trainer import Checkpoint, Member, train
from instil.errors import InstilError, look_up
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
        self._training, self._labelled = (
            replace(training, sample=sample),
            int(sample.labelled.sum()),
        )
        self._rows = Rows.of(sample, training.knowledge, module)
        module.adapt(self._rows.inputs, self._rows.prepared, self._rows.targets)
        candidates = tuner.candidates(module.injected, self._training)
        splits = folds(sample, tuner.splitter, training.seed) if candidates else []
        self._held_out = sum(len(split.held_out) for split in splits)
        self.teams: dict[Candidate, list[Member]] = {}
        for candidate in candidates:
            member = self._member(candidate, team=object())
            self.teams[candidate] = [replace(member, training=t, validation=v) for t, v in splits]

    def _member(self, candidate: Candidate, **rest: Any) -> Member:
        training, decay = self._training, candidate.decay / self._labelled
        buffers = {self._place_of(name): value for name, value in candidate.buffers.items()}
        rest |= {"traced": training.traced, "buffers": buffers}
        return Member(self.module, self._rows, candidate.steps, training.seed, decay, **rest)

    def _place_of(self, name: str) -> int:
        places = {id(tensor): place for place, tensor in enumerate(state(self.module))}
        saved = {
            k: places[id(v)] for k, v in self.module.injected.named_buffers() if id(v) in places
        }
        return look_up("buffer", name, saved)

    def final(self, checkpoints: Mapping[Member, Checkpoint]) -> Member:
        best = {each: checkpoints[team[0]] for each, team in self.teams.items()}
        scores = {k: Score(v.loss, v.error, v.steps, self._held_out) for k, v in best.items()}
        chosen = self._tuner.choose(scores, self._training)
        if chosen not in scores:
            return self._member(chosen)
        if self._held_out <= _SHARE_WORTH_TRAINING_AGAIN * self._labelled:
            return self.teams[chosen][0]
        return self._member(replace(chosen, steps=max(scores[chosen].steps, 1)))


def train_together(fits: Sequence[Fit], tuner: Tuner) -> list[Checkpoint]:
    """Their modules have one shape."""
    members = [member for fit in fits for team in fit.teams.values() for member in team]
    checkpoints = dict(zip(members, train(members, tuner.settings), strict=True))
    final = [fit.final(checkpoints) for fit in fits]
    untrained = [member for member in final if member not in checkpoints]
    checkpoints.update(zip(untrained, train(untrained, tuner.settings), strict=True))
    return [checkpoints[member] for member in final]
