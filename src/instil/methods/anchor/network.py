"""Anchor beside a user's network: the rules as a prior, and the network as their correction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from instil.data.sample import Sample
from instil.engine.trainer import Checkpoint
from instil.knowledge.circuit.fuzzy import FuzzyReading
from instil.knowledge.circuit.graph import literal_of
from instil.knowledge.circuit.logics import LOGICS, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.classification import NOISE
from instil.methods.anchor.diagnosis import audit
from instil.methods.anchor.likelihoods import Classes, Normal
from instil.methods.anchor.migration import migrate_state
from instil.methods.anchor.numerics import softmax
from instil.methods.audit import Audit
from instil.methods.injector import Injector
from instil.methods.network_predictor import NetworkPredictor
from instil.methods.predictor import Revision
from instil.nn.affine import affine
from instil.nn.educated import Educated
from instil.nn.heads import NumberHead
from instil.nn.hosted import Hosted
from instil.nn.rule_values import ValueReading
from instil.nn.staged import check_bound
from instil.nn.truths import TrainableReading

if TYPE_CHECKING:
    from instil.methods.anchor.method import Anchor

STRIDE = 3.0
"""The scale of Anchor's own parameters.

It lets them move across their priors in the few steps that a network takes to adjust its weights.
"""

_CLASS_PRIOR = (1.4, 0.7), (0.7, 0.7), (0.7, 0.7)
"""The mean and spread of the weight of the exact, the smooth and the graded reading, in logits."""
_NUMBER_PRIOR = (0.7, 0.3), (0.3, 0.3)
"""The same for the rules' number, read exactly and smoothly."""
_PART_SPREAD = 0.1
"""The prior standard deviation of the weight on each sub-formula's graded truth."""
_FIRST_NOISE = -0.5
_ALONE = 0.5
"""The weight of the loss without the rules, so that the network learns even if they fit well."""


@dataclass(frozen=True)
class AnchorInjector(Injector):
    anchor: "Anchor"

    def inject(self, network: nn.Module, knowledge: Knowledge) -> "AnchorNetwork":
        is_numeric = check_bound(knowledge).target.is_numeric
        return (_AnchorRegressor if is_numeric else _AnchorClassifier)(
            network, knowledge, self.anchor
        )

    def predictor(self, module: Educated, checkpoint: Checkpoint | None = None) -> NetworkPredictor:
        return _Predictor(module, checkpoint)


class _Predictor(NetworkPredictor):
    module: "AnchorNetwork"

    def audit(self, sample: Sample, rows: np.ndarray, index: pd.Index) -> Audit:
        """Audit from in-sample predictions, since the final network trained on every row."""
        sample, denoises = sample.take(rows), self.module.anchor.denoises
        scores = self.unconstrained(sample.values)
        if not isinstance(self.module, _AnchorClassifier):
            return audit(self.knowledge, sample, index, scores[:, 0], np.zeros(0), denoises)
        known, classes = sample.labelled, scores.shape[1]
        expected, floors = np.exp(scores), np.full(classes, self.module.floor().item())
        if not denoises:
            # The network has no noise model, so one is fitted to its scores.
            scores = np.diff(scores) if classes == 2 else scores
            channel = Classes(sample.labels[known], np.ones(known.sum()), 0 * floors, NOISE)
            (sharpness,), bias, channel, _ = channel.calibrate([scores[known]], [Normal(1.0, 1.0)])
            floors = channel.floors
            expected = floors + (1 - floors.sum()) * softmax(sharpness * scores + bias)
        return audit(self.knowledge, sample, index, expected, floors, denoises)

    def revision(self) -> Revision | None:
        return (found := super().revision()) and found._replace(is_binding=False)


class AnchorNetwork(Hosted):
    """A network whose output is added to the weighted rules and a linear model.

    The sum is the logits, or the standardised number. A learned gate scales the network's output.
    In regression it starts at 0, or the rules and a trained network would both supply the number.

    Its signals are the readings, each with a value for every output, and then the sub-formulas.
    """

    part_unit = STRIDE * _PART_SPREAD
    smooth: TrainableReading | ValueReading
    usual_trust: Tensor
    trust_spread: Tensor
    reading_scales: Tensor
    rows: Tensor

    def __init__(
        self,
        network: nn.Module,
        knowledge: Knowledge,
        anchor: "Anchor",
        prior: tuple[tuple[float, float], ...],
    ) -> None:
        super().__init__(network, knowledge)
        self.predicts_from_facts, self.anchor = True, anchor
        circuit, outputs = knowledge.circuit, self.outputs.count
        nodes = circuit.formula_nodes(rule.holds for rule in circuit.class_rules)
        parts = [literal_of(index) for index in nodes if index]
        self.graded = FuzzyReading(circuit, [*knowledge.class_literals, *parts], LOGICS["graded"])
        means, spreads = torch.tensor(prior).T[..., None, None]
        self.share("usual_trust", means, torch.float32)
        self.share("trust_spread", spreads, torch.float32)
        self.register_buffer("reading_scales", torch.ones(len(prior), outputs, 1))
        self.trust = nn.Parameter(torch.zeros_like(means))
        self.on_parts = nn.Parameter(torch.zeros(outputs, len(parts)))
        # Only Instil's own network is sure to read the table's inputs, and not, say, an image.
        inputs = knowledge.encoder.width * self.has_only_own_layers
        self.on_inputs = nn.Parameter(torch.zeros(outputs, inputs), requires_grad=inputs > 0)
        self.offset = nn.Parameter(torch.zeros(outputs, 1))
        self.gate = nn.Parameter(torch.full((1, 1), float(not knowledge.target.is_numeric)))
        self.noise = nn.Parameter(torch.zeros(1, 1))
        self.register_buffer("rows", torch.tensor(float(max(knowledge.counts.sum(), 1))))
        self.register_load_state_dict_pre_hook(migrate_state)

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:  # type: ignore[override]
        return self.outputs.restricted(
            self._in_units(self.scores(x, self.signals(facts))).mT, facts
        )

    def _in_units(self, scores: Tensor) -> Tensor:
        return scores

    def _correction(self, x: Tensor) -> Tensor:
        return self.host(x=x)

    def scores(self, x: Tensor, signals: Tensor) -> Tensor:
        """Return the scores, as `[..., outputs, rows]`."""
        return self._with_rules(self._of_data(x), signals)

    def _of_data(self, x: Tensor) -> Tensor:
        scores = STRIDE * self.offset + self.gate * self._correction(x)
        return affine(self.on_inputs, scores, x.mT) if self.on_inputs.shape[-1] else scores

    def _with_rules(self, scores: Tensor, signals: Tensor) -> Tensor:
        if not self.anchor.use_rules:
            return scores
        count, parts = len(self.usual_trust), self.on_parts.shape[-1]
        readings, truths = signals.mT.split([count * self.outputs.count, parts], dim=-2)
        trust = (self.usual_trust + STRIDE * self.trust_spread * self.trust) * self.reading_scales
        scores = scores + (readings.unflatten(-2, (count, -1)) * trust).sum(-3)
        return affine(self.part_unit * self.on_parts, scores, truths) if parts else scores

    def penalty(self, x: Tensor, signals: Tensor) -> Tensor:
        """Return the Gaussian priors' penalty. Thresholds are already in standard deviations."""
        own = [STRIDE * each for each in (self.trust, self.on_parts, self.noise)]
        standard = [each.flatten(self.rows.dim()) for each in (*own, *self.rule_parameters())]
        return torch.cat(standard, dim=-1).square().sum(-1) / (2 * self.rows)

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.smooth.parameters())

    def decayed(self) -> list[nn.Parameter]:
        named = self.host.named_parameters()
        return [self.on_inputs, *(p for name, p in named if p.dim() > 1 and "bias" not in name)]


class _AnchorClassifier(AnchorNetwork):
    def __init__(self, network: nn.Module, knowledge: Knowledge, anchor: "Anchor") -> None:
        super().__init__(network, knowledge, anchor, _CLASS_PRIOR)
        circuit, literals = knowledge.circuit, knowledge.class_literals
        self.exact = FuzzyReading(circuit, literals, LOGICS["exact"])
        self.smooth = TrainableReading(circuit, literals, as_logic(anchor.logic), weighted=False)

    def prepare(self, facts: Tensor) -> Tensor:
        return torch.cat([self.exact(facts), self.graded(facts), self.smooth.prepare(facts)], dim=1)

    def read(self, prepared: Tensor) -> Tensor:
        classes = self.outputs.count
        ends = [classes, 2 * classes + self.on_parts.shape[-1]]
        exact, graded, rest = prepared.tensor_split(ends, dim=-1)
        return torch.cat([exact, self.smooth(rest), graded], dim=-1)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.predict(self.scores(x, signals))

    def floor(self) -> Tensor:
        """Return the probability of recording each label other than the true class."""
        # Labels that are worse than chance cannot be told from inverted rules.
        most = 1 / (self.outputs.count - self.anchor.trusts_rules)
        return most * (2 * STRIDE * self.noise + _FIRST_NOISE).sigmoid()

    def _recorded(self, scores: Tensor) -> Tensor:
        """Return the log-probability of each label, after any noise."""
        true = self.outputs.predict(scores)
        if not self.anchor.denoises:
            return true
        floor = self.floor()
        return (floor + (1 - self.outputs.count * floor) * true.exp()).clamp(min=1e-9).log()

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        of_data = self._of_data(x)
        loss = self.outputs.loss(self._recorded(self._with_rules(of_data, signals)), targets)
        return loss + _ALONE * self.outputs.loss(self._recorded(of_data), targets)

    def validate(self, x: Tensor, signals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        recorded, head = self._recorded(self.scores(x, signals)), self.outputs
        return head.losses(recorded, targets).sum(-2), head.errors(recorded, targets)


class _AnchorRegressor(AnchorNetwork):
    outputs: NumberHead

    def __init__(self, network: nn.Module, knowledge: Knowledge, anchor: "Anchor") -> None:
        super().__init__(network, knowledge, anchor, _NUMBER_PRIOR)
        self.exact = ValueReading(knowledge.circuit, LOGICS["exact"], trainable=False)
        self.smooth = ValueReading(knowledge.circuit, as_logic(anchor.logic), weighted=False)

    def prepare(self, facts: Tensor) -> Tensor:
        exact = self.exact(self.exact.prepare(facts))[:, :1]
        return torch.cat([exact, self.graded(facts), self.smooth.prepare(facts)], dim=1)

    def read(self, prepared: Tensor) -> Tensor:
        exact, parts, rest = prepared.tensor_split([1, 1 + self.on_parts.shape[-1]], dim=-1)
        return torch.cat([exact, self.smooth(rest)[..., :1], parts], dim=-1)

    def _correction(self, x: Tensor) -> Tensor:
        raw = self.host(x=x)
        return self.outputs.standardised(self.outputs.predict(raw)).to(raw.dtype)

    def _in_units(self, scores: Tensor) -> Tensor:
        return self.outputs.in_units(scores).to(scores.dtype)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.in_units(self.scores(x, signals))

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        if not self.anchor.denoises:
            return super().objective(x, signals, targets)
        # The absolute error is robust to outlying labels.
        labels, weights = targets.mT.chunk(2, dim=-2)
        return ((self.scores(x, signals) - labels).abs() * weights).mean((-2, -1))
