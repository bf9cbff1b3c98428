"""The module that an injector returns. It takes facts as well as inputs, and has its own loss."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn

from instil.data.sample import Sample
from instil.errors import InstilError
from instil.knowledge.analysis.writer import RuleWriter
from instil.knowledge.knowledge import Knowledge
from instil.nn.heads import head_for
from instil.nn.staged import BATCH, Staged


class Educated(Staged, ABC):
    """A network with rules in it.

    Users call `forward`, `loss` and `predict_proba`, with the facts of `Knowledge.encode`.

    The trainer calls `objective` for each batch, and `penalty` once for several.
    """

    reads_facts = True
    predicts_from_facts = True
    learns_from_unlabelled = False
    takes_weights = True
    reads_rows_last = True
    """Whether `read` is faster on a copy of its input that is laid out with rows last."""
    has_only_own_layers = False
    """Whether all its layers are Instil's, which support float64 and take the table's inputs."""
    write_rules: RuleWriter | None = None

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self.outputs = head_for(knowledge)

    @property
    def injected(self) -> nn.Module:
        """The module that the injector returned."""
        return self

    def augmented(self, sample: Sample, seed: int) -> Sample:
        """The training rows, plus any synthetic ones that the method adds."""
        return sample

    @abstractmethod
    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        """Log-probabilities or numbers, before any constraint: `[..., outputs, rows]`."""

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        """Each member's loss on a batch: `[...]`."""
        return self.outputs.loss(self.predict(x, signals), targets)

    def penalty(self, x: Tensor, signals: Tensor) -> Tensor | float:
        """The part of the loss that changes slowly, and that no label affects: `[...]`."""
        return 0.0

    def validate(self, x: Tensor, signals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each held-out row's loss, by which training stops, and its error: both `[..., rows]`."""
        predictions, outputs = self.predict(x, signals), self.outputs
        return outputs.losses(predictions, targets).sum(-2), outputs.errors(predictions, targets)

    def decayed(self) -> list[nn.Parameter]:
        """The parameters that the trainer's weight decay shrinks: no bias, and no threshold."""
        return [p for name, p in self.named_parameters() if p.dim() > 1 and "bias" not in name]

    def whole_loss(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        return self.objective(x, signals, targets) + self.penalty(x, signals)

    def loss(self, x: Tensor, y: Tensor, facts: Tensor) -> Tensor:
        targets = None
        if (batch := BATCH.get()) and batch.y is y:
            if batch.x is x and batch.facts is facts and self in batch.losses:
                return batch.losses[self]
            targets = batch.targets
        targets = self.outputs.targets(y) if targets is None else targets
        if len(targets) != len(facts):
            raise InstilError(f"y has {len(y)} rows, and facts {len(facts)}. Pass the same rows.")
        return self.whole_loss(x, self.signals(facts), targets)

    def predict_proba(self, x: Tensor, facts: Tensor | None = None) -> Tensor:
        """Probabilities `[rows, classes]`, whether the network gives logits, a softmax or one
        logit.
        """
        if self.knowledge.target.is_numeric:
            raise InstilError("A regression has no probabilities. Call the module itself.")
        signals: Any = self.signals(facts) if self.predicts_from_facts else facts  # type: ignore[arg-type]
        return self.outputs.present(self.predict(x, signals).mT, facts).softmax(1)
