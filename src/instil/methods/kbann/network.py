"""KBANN: a network whose first weights are the rules (Towell and Shavlik, 1994)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from instil.data.sample import Sample
from instil.data.target import Target
from instil.errors import InstilError
from instil.knowledge.analysis.writer import Writer
from instil.knowledge.circuit.logics import LOGICS
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import SyntaxTree
from instil.methods.catalogue import check_supports
from instil.methods.injector import Injector
from instil.methods.kbann.levels import Block, Level, wire
from instil.methods.kbann.m_of_n import m_of_n
from instil.methods.kbann.units import Unit, build_units
from instil.nn.affine import affine
from instil.nn.educated import Educated
from instil.nn.gates import per_literal
from instil.nn.mlp import glorot
from instil.nn.stackable import Stackable
from instil.nn.staged import check_bound
from instil.nn.truths import Leaves

_NOISE = 1e-4


@dataclass(frozen=True)
class KBANN(Injector):
    """Builds a sigmoid network that starts equal to the rules, with one output for each class.

    The loss is binary cross-entropy plus `regularisation` × Σ δ² / (1 + δ²), where δ is how far
    a weight has moved. It does no regression.

    Parameters
    ----------
    hidden : mapping of int to int, optional
        The number of free units at each level, from 1 up, such as `{1: 8}`. By default there are
        none, or eight at each level below the outputs if some class has no rule.
    regularisation : float, default 0.0001
        How hard the weights are held near those of the rules.
    omega : float, optional
        The weight ω of every link that a rule makes. By default each unit gets 4, or as much more
        as makes the untrained network equal the rules. Towell and Shavlik use 4 throughout. That
        gives more credit to a row that nearly meets a rule, but the untrained network may then
        differ from rules that have helpers or alternatives, even from fixed ones.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> model = instil.RuleClassifier(theory, method=instil.KBANN({1: 4}), random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    hidden: Mapping[int, int] | None = None
    regularisation: float = 1e-4
    omega: float | None = None

    builds_network: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, Mapping | None) or any(
            level < 1 or units < 0 for level, units in (self.hidden or {}).items()
        ):
            raise InstilError("hidden= maps levels from 1 up to numbers of units, like {1: 8}.")
        if not self.regularisation >= 0:
            raise InstilError(f"regularisation must be 0 or more, not {self.regularisation}.")
        is_number = isinstance(self.omega, Real) and not isinstance(self.omega, bool)
        if self.omega is not None and not (is_number and 0 < self.omega < math.inf):
            raise InstilError(f"omega must be a number above 0, or None, not {self.omega!r}.")

    def supports(self, target: Target) -> bool:
        return not target.is_numeric

    def inject(
        self, network: nn.Module | Knowledge | None = None, knowledge: Knowledge | None = None
    ) -> "KbannNetwork":
        """Build the network. Call this as `inject(knowledge)` or `inject(None, knowledge)`.

        Parameters
        ----------
        network : None or Knowledge
            KBANN takes no network, so the knowledge may stand here.
        knowledge : Knowledge
            The theory, as `Theory.bind` gives it.

        Returns
        -------
        torch.nn.Module
            A module with `forward(x, facts)`, `loss(x, y, facts)` and `predict_proba(x, facts)`.
            Its `x` is `knowledge.inputs(X)`.
        """
        if knowledge is not None and network is not None:
            raise InstilError("KBANN builds its own network. Call it as inject(knowledge).")
        knowledge = check_bound(network if knowledge is None else knowledge)
        check_supports(self, knowledge.target)
        return KbannNetwork(knowledge, self)


class KbannNetwork(Educated):
    """Its `x` is `knowledge.inputs(X)`, and its output is each class's logit."""

    has_only_own_layers = True
    vetoes: Tensor
    order: Tensor
    _omega: float | None = None
    """For networks that were pickled before the option existed."""

    def __init__(self, knowledge: Knowledge, settings: KBANN) -> None:
        super().__init__(knowledge)
        self.regularisation = settings.regularisation
        self.inputs = knowledge.encoder.width
        self._hidden, self._omega = settings.hidden, settings.omega
        self.leaves = Leaves(knowledge.circuit, knowledge.class_literals, LOGICS["exact"], True)
        levels = self.levels()
        self.blocks = nn.ModuleList(_Moving(b) for level in levels for b in level.blocks)
        self.distant = nn.ModuleList(
            nn.ModuleList(_Picked(*link) for link in level.distant) for level in levels
        )
        self._output_counts = [len(level.outputs) for level in levels]
        outputs = [unit for level in levels for unit in level.outputs]
        order = sorted(range(self.outputs.count), key=lambda place: outputs[place].label or 0)
        self._in_order = order == sorted(order)
        self.share("order", order, torch.long)
        self.share("vetoes", [outputs[place].veto for place in order], torch.float32)

    def levels(self) -> list[Level]:
        """Made anew, since a long chain of linked units could be neither copied nor pickled."""
        circuit, literals = self.knowledge.circuit, self.knowledge.class_literals
        units = build_units(circuit, self.leaves.literals, self.leaves.gates, literals, self._omega)
        return wire(units, self._hidden, len(self.leaves.literals), self.inputs)

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:
        return self.outputs.present(self.logits(x, self.signals(facts)).mT, facts)

    def prepare(self, facts: Tensor) -> Tensor:
        return self.leaves.prepare(facts)

    def read(self, prepared: Tensor) -> Tensor:
        """The leaves, then what to add to each output: a rule left unknown does not fire."""
        leaves, known = self.leaves(prepared)
        return torch.cat([leaves, (known - 1) * per_literal(self.vetoes, known)]).movedim(0, -1)

    def net_inputs(self, x: Tensor, signals: Tensor) -> list[Tensor]:
        """For each level: `[..., units, rows]`."""
        if x.shape[-1] != self.inputs:
            raise InstilError(
                f"KBANN reads {self.inputs} inputs, not {x.shape[-1]}. Pass knowledge.inputs(X)."
            )
        weights = (block() for block in self.blocks)
        activations = [signals.mT[..., : -self.outputs.count, :].contiguous()]
        nets: list[Tensor] = []
        for links in self.distant:
            distant = [pick(activations) for pick in links]  # type: ignore[attr-defined]
            below = torch.cat([activations[-1], *distant], dim=-2) if distant else activations[-1]
            net = affine(next(weights), next(weights), below)
            nets.append(net if nets else affine(next(weights), net, x.mT))
            if len(nets) < len(self.distant):
                activations.append(nets[-1].sigmoid())
        return nets

    def logits(self, x: Tensor, signals: Tensor) -> Tensor:
        """The net input of each class's unit: `[..., classes, rows]`."""
        nets = zip(self._output_counts, self.net_inputs(x, signals), strict=True)
        outputs = [net[..., :count, :] for count, net in nets if count]
        logits = torch.cat(outputs, dim=-2) if len(outputs) > 1 else outputs[0]
        vetoes = signals.mT[..., -self.outputs.count :, :]
        return (logits if self._in_order else logits.index_select(-2, self.order)) + vetoes

    def links(self, levels: Sequence[Level]) -> dict[Unit, tuple[list[float], float]]:
        """For each unit that stands for a rule: the weight of each of its links, and its bias."""
        changes = (block.change.detach().tolist() for block in self.blocks)  # type: ignore[operator]
        sources: list[Sequence[Unit | int]] = [range(len(self.leaves.literals))]
        found = {}
        for level in levels:
            distant = (sources[lower][place] for lower, each in level.distant for place in each)
            columns = {source: column for column, source in enumerate([*sources[-1], *distant])}
            matrix, biases, *_ = (next(changes) for _ in level.blocks)
            for unit, row, (bias,) in zip(level.units, matrix, biases, strict=True):
                shared = Counter(link.source for link in unit.links)
                weights = [
                    (-unit.omega if link.negated else unit.omega)
                    + row[columns[link.source]] / shared[link.source]
                    for link in unit.links
                ]
                found[unit] = weights, unit.bias + bias
            sources.append(level.units)
        return {unit: links for unit, links in found.items() if unit.omega}

    def write_rules(self, writer: Writer, sample: Sample, real: np.ndarray) -> SyntaxTree:
        return m_of_n(writer, self, sample, real)

    @property
    def is_trained(self) -> bool:
        return any(block.has_moved for block in self.blocks)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return nn.functional.logsigmoid(self.logits(x, signals)).log_softmax(-2)

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        logits, targets = self.logits(x, signals), targets.mT.contiguous()
        errors = targets.sum(-2, keepdim=True) * nn.functional.softplus(logits) - targets * logits
        return errors.sum((-2, -1)) / errors.shape[-1]

    def penalty(self, x: Tensor, signals: Tensor) -> Tensor:
        squares = torch.cat([change.flatten(-2) for change in self.decayed()], dim=-1).square()
        return self.regularisation * (squares / (1 + squares)).sum(-1)

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.leaves.parameters())

    def decayed(self) -> list[nn.Parameter]:
        return list(self.blocks.parameters())


class _Picked(Stackable):
    """Some units of a lower level."""

    places: Tensor

    def __init__(self, level: int, places: list[int]) -> None:
        super().__init__()
        self.level = level
        self.share("places", places, torch.long)

    def forward(self, activations: list[Tensor]) -> Tensor:
        return activations[self.level].index_select(-2, self.places)


class _Moving(Stackable):
    """Weights kept as their change from the rules, so that any weight decay pulls back to those."""

    initial: Tensor
    free: Tensor

    def __init__(self, block: Block) -> None:
        super().__init__()
        self.share("initial", torch.tensor(block.initial), torch.float32)
        self.share("free", torch.tensor(block.free), torch.float32)
        self._all_free, self._from_zero = block.free.all(), not block.initial.any()
        # Step 7. Free units start with weights of an ordinary size, or all would learn alike.
        noise = torch.empty(block.initial.shape).uniform_(-_NOISE, _NOISE)
        if block.free_units:
            noise[-block.free_units :] = glorot(block.free_units, noise.shape[1])
        self.change = nn.Parameter(noise * self.free)
        self._rule_units = len(noise) - block.free_units

    @property
    def has_moved(self) -> bool:
        return bool((self.change[: self._rule_units].abs() > 2 * _NOISE).any())

    def forward(self) -> Tensor:
        change = self.change if self._all_free else self.change * self.free
        return change if self._from_zero else change + self.initial
