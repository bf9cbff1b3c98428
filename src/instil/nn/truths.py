"""A circuit's fuzzy reading, as a torch module."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from instil.errors import InstilError
from instil.knowledge.circuit.facts import Layout
from instil.knowledge.circuit.graph import GATES, Circuit, is_negated, literal_of, node_of
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.nn.gates import Gates
from instil.nn.stackable import Stackable
from instil.nn.thresholds import Thresholds


class FixedReading(Stackable):
    """Facts `[rows, facts]` to the truth of some literals `[rows, literals]`, as written."""

    exact: Tensor
    ramp: Tensor
    signs: Tensor

    def __init__(self, circuit: Circuit, literals: Sequence[int], logic: Logic) -> None:
        super().__init__()
        layout = Layout(circuit)
        self.width = layout.width
        gates = [i for i in circuit.formula_nodes(literals) if circuit.nodes[i].op in GATES]
        atoms = _operands_outside(circuit, gates, literals)
        self.share("exact", [layout.exact[node_of(atom)] for atom in atoms], torch.long)
        smooth = layout.exact | ({} if logic.crisp else layout.ramp)
        self.share("ramp", [smooth[node_of(atom)] for atom in atoms], torch.long)
        self.share("signs", [-1 if is_negated(atom) else 1 for atom in atoms], torch.float32)
        self.gates = Gates(circuit, atoms, gates, literals, logic, trainable=False)
        self.known = Known(circuit, literals, always=logic.counts_near_misses)

    def forward(self, facts: Tensor) -> Tensor:
        if not isinstance(facts, Tensor) or facts.dim() != 2 or facts.shape[1] != self.width:
            raise InstilError(
                f"The rules read {self.width} facts for each row. Pass knowledge.encode(X), from "
                "the same knowledge that was injected."
            )
        truths, signs = facts.T[self.ramp].clamp(min=0), self.signs.unsqueeze(-1)
        # An unknown atom makes neither itself nor its negation true.
        atoms = (truths * signs + (signs < 0)) * facts.T[self.exact].abs()
        return self.gates(atoms).T * self.known(facts)


class Known(Stackable):
    """Facts to `[rows, literals]`: 0 where missing cells leave a literal unknown, else 1."""

    exact: Tensor

    def __init__(self, circuit: Circuit, literals: Sequence[int], *, always: bool = False) -> None:
        super().__init__()
        # The first truth is the constant `true`.
        places = [0 if always else circuit.truths[node_of(literal)] for literal in literals]
        self.share("exact", places, torch.long)

    def forward(self, facts: Tensor) -> Tensor:
        return facts[:, self.exact].abs()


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
        fixed = _operands_outside(circuit, self.gates, outputs, also_inside=self.comparisons)
        self.literals = [*map(literal_of, self.comparisons), *fixed]
        margins = Layout(circuit).margin
        self.share("margins", [margins[index] for index in self.comparisons], torch.long)
        self.fixed = FixedReading(circuit, fixed, logic)
        self.known = Known(circuit, outputs, always=logic.counts_near_misses)
        count = len(self.comparisons)
        self.thresholds = Thresholds(count, crisp=logic.crisp) if count else None
        self._sizes = [count, len(fixed), len(outputs)]

    def prepare(self, facts: Tensor) -> Tensor:
        fixed = self.fixed(facts)
        return torch.cat([facts[:, self.margins], fixed, self.known(facts)], dim=1)

    def forward(self, prepared: Tensor) -> tuple[Tensor, Tensor]:
        """The truth of `literals`, and where each output is known: both `[literals, ..., rows]`."""
        margins, fixed, known = prepared.movedim(-1, 0).contiguous().split(self._sizes)
        if self.thresholds is None:
            return fixed, known
        moved = self.thresholds(margins)
        return torch.cat([moved, fixed]) if len(fixed) else moved, known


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


def fuzzy_truth(
    knowledge: Knowledge, values: np.ndarray, literals: Sequence[int], logic: str | Logic
) -> np.ndarray:
    reading = FixedReading(knowledge.circuit, literals, as_logic(logic))
    blocks = knowledge.blocks(values)
    return torch.cat([reading(torch.from_numpy(knowledge.facts(rows))) for rows in blocks]).numpy()


def _operands_outside(
    circuit: Circuit, gates: Sequence[int], outputs: Sequence[int], also_inside: Sequence[int] = ()
) -> list[int]:
    """The literals that these gates and outputs need, and do not compute themselves."""
    inside = {*gates, *also_inside}
    needed = {*outputs, *(literal for index in gates for literal in circuit.nodes[index].literals)}
    return sorted(literal for literal in needed if node_of(literal) not in inside)
