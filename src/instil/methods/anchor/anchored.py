"""What Anchor's classifier and regressor share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from instil.knowledge.circuit.fuzzy import FuzzyReading
from instil.knowledge.circuit.graph import literal_of
from instil.knowledge.circuit.logics import LOGICS
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.channels import PACE, Channel
from instil.methods.anchor.shrinkage import ShrunkLinear
from instil.nn.affine import affine
from instil.nn.hosted import Hosted

PARTS, MENTIONED, OTHERS = range(3)
"""The linear model's groups: the rules' sub-formulas, the columns that they read, and the rest."""

_ROWS_FOR_SPECTRUM = 512
_OFFSET_SPREAD = 0.5
_LEAST_READING_SPREAD, _LEAST_PART_SPREAD = 0.1, 0.25


class AnchorNetwork(Hosted, ABC):
    """Its output is `[rows, classes]` logits, or `[rows, 1]` numbers.

    Its signals are several readings of the rules, each with a value for every output, and then
    the graded truth of each sub-formula.
    """

    trusts: ClassVar[tuple[tuple[float, float], ...]]
    """The mean and the spread of the prior on each reading's weight."""
    scales: ClassVar[tuple[float, float, float]]
    """The usual size of a weight in each of the linear model's groups."""

    channel: Channel
    smooth: nn.Module
    usual_trust: Tensor
    trust_spread: Tensor
    centre: Tensor
    scale: Tensor
    rows: Tensor
    rule_share: Tensor
    network_share: Tensor

    def __init__(
        self, network: nn.Module, knowledge: Knowledge, graded: Sequence[int] = ()
    ) -> None:
        """The graded truth of the literals in `graded` is the last reading."""
        super().__init__(network, knowledge)
        self.predicts_from_facts = True
        circuit, outputs = knowledge.circuit, self.outputs.count
        nodes = circuit.formula_nodes(rule.holds for rule in circuit.class_rules)
        parts = [literal_of(index) for index in nodes if index]
        self.graded = FuzzyReading(circuit, [*graded, *parts], LOGICS["graded"])
        self._parts = len(parts)

        means, spreads = torch.tensor(self.trusts).T[..., None, None]
        self.share("usual_trust", means, torch.float32)
        self.share("trust_spread", PACE * spreads, torch.float32)
        self.trust = nn.Parameter(torch.zeros_like(means))
        self.offset = nn.Parameter(torch.zeros(outputs, 1))
        self.gate = nn.Parameter(torch.zeros(1, 1))
        # Only Instil's own network is sure to read the table's inputs, and not, say, an image.
        self.reads_table = self.host.is_stackable
        read = np.isin(knowledge.encoder.sources if self.reads_table else [], circuit.columns)
        groups = [PARTS] * len(parts) + [MENTIONED if each else OTHERS for each in read]
        self.linear = ShrunkLinear(outputs, groups, self.scales)

        self.register_buffer("centre", torch.zeros(len(graded) + len(parts)))
        self.register_buffer("scale", torch.ones_like(self.centre))
        self.register_buffer("rows", torch.tensor(float(max(knowledge.counts.sum(), 1))))
        self.register_buffer("rule_share", torch.tensor(1.0))
        self.register_buffer("network_share", torch.tensor(1.0))

    @abstractmethod
    def _price(self, x: Tensor, signals: Tensor) -> Tensor:
        """What the linear model's freedom costs in evidence: `[...]`."""

    def _graded(self, facts: Tensor) -> Tensor:
        """The first columns of what `prepare` gives."""
        return (self.graded(facts) - self.centre) * self.scale

    def adapt(self, inputs: Callable[[slice], Tensor], prepared: Tensor, targets: Tensor) -> None:
        """Fit the features' scales to the training rows, and rescale `prepared` to match."""
        graded = prepared[:, : len(self.centre)]
        readings = len(self.centre) - self._parts
        floor = torch.tensor(
            [_LEAST_READING_SPREAD] * readings + [_LEAST_PART_SPREAD] * self._parts
        )
        self.centre.copy_(graded.mean(0))
        self.scale.copy_(1 / graded.sub_(self.centre).square().mean(0).sqrt().maximum(floor))
        graded.mul_(self.scale)
        some = slice(None, None, 1 + len(prepared) // _ROWS_FOR_SPECTRUM)
        features = torch.cat([graded[some, readings:], inputs(some)], dim=1)
        self.linear.adapt(features[:, : len(self.linear.groups)])

    def opinions(self, x: Tensor, signals: Tensor) -> tuple[Tensor, Tensor]:
        """What the rules say, and what the data says without them: `[..., outputs, rows]`."""
        width = len(self.trusts) * self.outputs.count
        readings, parts = signals.mT.split([width, self._parts], dim=-2)
        trust = torch.addcmul(self.usual_trust, self.trust_spread, self.trust)
        trusted = (readings.unflatten(-2, (len(self.trusts), -1)) * trust).sum(-3)
        on_parts, on_inputs = self.linear.weights().tensor_split([self._parts], dim=-1)
        of_rules = affine(on_parts, trusted, parts) if self._parts else trusted

        of_data = self.offset * (_OFFSET_SPREAD * PACE)
        if torch.compiler.is_exporting() or self.network_share.any():
            gate = self.gate * (PACE * self.network_share[..., None, None])
            of_data = torch.addcmul(of_data, self._network(x), gate)
        if self.reads_table:
            of_data = affine(on_inputs, of_data, x.mT)
        return of_rules * self.rule_share[..., None, None], of_data

    def _network(self, x: Tensor) -> Tensor:
        return self.host(x=x)

    def raw(self, x: Tensor, signals: Tensor) -> Tensor:
        return torch.add(*self.opinions(x, signals))

    def validate(self, x: Tensor, signals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return self.channel.validate(self.raw(x, signals), targets)

    def penalty(self, x: Tensor, signals: Tensor) -> Tensor:
        """All but the network's parameters have Gaussian priors, thresholds included."""
        modules = self.linear, self.channel
        own = [self.trust, self.offset, self.gate, *(p for m in modules for p in m.parameters())]
        # A threshold is already in standard deviations, of its column.
        standard = [*own, *(p / PACE for p in self.rule_parameters())]
        squares = torch.cat([p.flatten(self.rows.dim()) for p in standard], -1).square().sum(-1)
        return (squares * (PACE**2 / 2) + self._price(x, signals)) / self.rows

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.smooth.parameters())

    def decayed(self) -> list[nn.Parameter]:
        return [p for name, p in self.host.named_parameters() if p.dim() > 1 and "bias" not in name]
