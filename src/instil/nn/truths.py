"""A circuit's fuzzy reading, as a torch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.facts import Layout
from instil.knowledge.circuit.fuzzy import FuzzyReading, Known, operands_outside
from instil.knowledge.circuit.graph import GATES, Circuit, literal_of
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.nn.gates import Gates
from instil.nn.stackable import Stackable
from instil.nn.staged import Staged
from instil.nn.thresholds import Thresholds


class Leaves(Stackable):
    """Splits some literals' formulas into what training can change, and what it cannot.

    The leaves of the first part are trainable comparisons, and fixed literals whose truth
    `prepare` computes once for each row.
    """

    margins: Tensor

    def __init__(
        self, circuit: Circuit, outputs: Sequence[int], logic: Logic, trainable: bool
    ) -> None:
        super().__init__()
        movable = sorted(circuit.movable(circuit.formula_nodes(outputs))) if trainable else []
        self.gates = [index for index in movable if circuit.nodes[index].op in GATES]
        self.comparisons = [index for index in movable if index in circuit.comparisons]
        fixed = operands_outside(circuit, self.gates, outputs, also_inside=self.comparisons)
        self.literals = [*map(literal_of, self.comparisons), *fixed]
        margins = Layout(circuit).margin
        self.share("margins", [margins[index] for index in self.comparisons], torch.long)
        self.fixed = FuzzyReading(circuit, fixed, logic)
        self.known = Known(circuit, outputs, logic)
        count = len(self.comparisons)
        self.thresholds = Thresholds(count, crisp=logic.crisp) if count else None
        self._sizes = [count, len(fixed), len(outputs)]

    def shifts(self) -> dict[int, float]:
        """How far training has compared each comparison's threshold, in standard deviations."""
        shifts = self.thresholds.shift.tolist() if self.thresholds else []
        return dict(zip(self.comparisons, shifts, strict=True))

    def prepare(self, facts: Tensor) -> Tensor:
        fixed = self.fixed(facts)
        return torch.cat([facts[:, self.margins], fixed, self.known(facts)], dim=1)

    def forward(self, prepared: Tensor) -> tuple[Tensor, Tensor]:
        """The truth of `literals`, and where each output is known: both `[literals, ..., rows]`."""
        margins, fixed, known = prepared.movedim(-1, 0).contiguous().split(self._sizes)
        if self.thresholds is None:
            return fixed, known
        compared = self.thresholds(margins)
        return torch.cat([compared, fixed]) if len(fixed) else compared, known


class TrainableReading(Stackable):
    """The truth of some literals, with trainable thresholds, slopes and literal weights."""

    def __init__(
        self,
        circuit: Circuit,
        literals: Sequence[int],
        logic: Logic,
        trainable: bool = True,
        weighted: bool = True,
    ) -> None:
        super().__init__()
        has_thresholds = any(circuit.nodes[index].trainable for index in circuit.comparisons)
        self.leaves = Leaves(circuit, literals, logic, trainable and (weighted or has_thresholds))
        self.gates = Gates(
            circuit, self.leaves.literals, self.leaves.gates, literals, logic, weighted
        )

    def prepare(self, facts: Tensor) -> Tensor:
        return self.leaves.prepare(facts)

    def forward(self, prepared: Tensor) -> Tensor:
        """`[..., rows, prepared]` to `[..., rows, literals]`."""
        leaves, known = self.leaves(prepared)
        return (self.gates(leaves) * known).movedim(0, -1)


class RuleTruths(Staged):
    """The truth of each class's rules, as a differentiable module for an injector of your own.

    Call it on the `facts` that your module gets. The thresholds, slopes and literal weights of
    `:-` rules are its parameters. Inside Instil's trainer it runs just as it does in KINS.

    Parameters
    ----------
    knowledge : Knowledge
        The theory, bound to a table.
    logic : str or Logic, default "godel"
        The fuzzy logic that combines truth values.
    helpers : bool, default False
        Whether to add each helper's truth.
    trainable : bool, default True
        Whether the `:-` rules train. The `::-` rules never do.

    Attributes
    ----------
    names : list
        What each column of the output is the truth of, as in `Knowledge.truth`.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge = theory.bind(X, y)
    >>> truths = instil.RuleTruths(knowledge)(knowledge.encode(X))
    >>> tuple(truths.shape), truths.requires_grad
    ((150, 3), True)
    """

    def __init__(
        self,
        knowledge: Knowledge,
        logic: str | Logic = "godel",
        *,
        helpers: bool = False,
        trainable: bool = True,
    ) -> None:
        super().__init__(knowledge)
        named = knowledge.named_literals(helpers)
        self.names, literals = [name for name, _ in named], [literal for _, literal in named]
        self.rules = TrainableReading(knowledge.circuit, literals, as_logic(logic), trainable)

    def forward(self, facts: Tensor) -> Tensor:
        """Read the rules on a batch of rows.

        Parameters
        ----------
        facts : torch.Tensor of shape (rows, facts)
            The rows, as `Knowledge.encode` gives them.

        Returns
        -------
        torch.Tensor of shape (rows, len(names))
            Truths from 0 to 1.
        """
        return self.signals(facts)

    def numbers(self, facts: Tensor) -> Tensor:
        """Give the number that each rule of a regression computes, whether or not it holds.

        Parameters
        ----------
        facts : torch.Tensor of shape (rows, facts)
            The rows, as `Knowledge.encode` gives them.

        Returns
        -------
        torch.Tensor of shape (rows, rules)
            In the target's unit, in the order of `names`. Where a missing cell leaves a rule no
            number, it is the mean of the labels.
        """
        mean, spread = self.knowledge.label_scale
        return mean + spread * facts[:, self.knowledge.fact_encoder.layout.values]

    def prepare(self, facts: Tensor) -> Tensor:
        return self.rules.prepare(facts)

    def read(self, prepared: Tensor) -> Tensor:
        return self.rules(prepared)

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.parameters())
