"""The exact reading of a circuit, a whole layer at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from instil.knowledge.circuit.graph import TRUTHS, Circuit, Op, is_negated, node_of
from instil.knowledge.circuit.operations import apply

_CELLS_PER_BLOCK = 2_000_000


class _Group(NamedTuple):
    op: Op
    results: np.ndarray
    numbers: np.ndarray
    truths: np.ndarray
    signs: np.ndarray
    constants: np.ndarray


class Evaluation(NamedTuple):
    numbers: np.ndarray
    """float64 `[number nodes, rows]`."""
    truths: np.ndarray
    """int8 `[truth nodes, rows]`: 1, -1, or 0 for unknown."""


class ExactReading:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        numbers = [index for index in range(len(circuit.nodes)) if index not in circuit.truths]
        self.places = {**circuit.truths, **{index: place for place, index in enumerate(numbers)}}
        """Each node's row in its array of an `Evaluation`."""
        self._number_count = len(numbers)
        layers = circuit.layers(range(len(circuit.nodes)))
        self._groups = [self._index(group) for layer in layers for group in layer]
        edges = sum(1 + len(node.children) + len(node.constants) for node in circuit.nodes)
        self._block_rows = max(64, _CELLS_PER_BLOCK // edges)

    def _index(self, group: list[int]) -> _Group:
        nodes = [self.circuit.nodes[index] for index in group]
        numbers = [[self.places[child] for child in node.numbers] for node in nodes]
        truths, signs = self.locate([literal for node in nodes for literal in node.literals])
        return _Group(
            nodes[0].op,
            np.array([self.places[index] for index in group]),
            np.array(numbers, dtype=int).T,
            truths.reshape(len(nodes), -1).T,
            signs.reshape(len(nodes), -1).T[..., None],
            np.array([node.constants for node in nodes], dtype=float).T[..., None],
        )

    def locate(self, literals: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The literals' rows among the truths, and their signs."""
        places = [self.places[node_of(literal)] for literal in literals]
        signs = [-1 if is_negated(literal) else 1 for literal in literals]
        return np.array(places, dtype=int), np.array(signs, dtype=np.int8)

    def evaluate(self, values: Any, xp: Any = np) -> Evaluation:
        """Evaluate every node on these rows. `xp` is NumPy, or the array library of an export."""
        rows, own = values.shape[0], xp.asarray
        numbers = xp.full((self._number_count, rows), np.nan, dtype=xp.float64)
        truths = xp.ones((len(self.circuit.truths), rows), dtype=xp.int8)
        with np.errstate(all="ignore"):
            for op, results, operands, literals, signs, constants in self._groups:
                if op is Op.COLUMN:
                    numbers[own(results)] = values.T[own(constants[0, :, 0].astype(int))]
                elif op is Op.CONSTANT:
                    numbers[own(results)] = own(constants[0])
                elif op not in (Op.TRUE, Op.PREDICTION):
                    result = apply(
                        xp,
                        op,
                        numbers[own(operands)] if operands.size else None,
                        truths[own(literals)] * own(signs, dtype=xp.int8)
                        if literals.size
                        else None,
                        own(constants),
                    )
                    (truths if op in TRUTHS else numbers)[own(results)] = result
        return Evaluation(numbers, truths)

    def truths_of(self, evaluation: Evaluation, literals: Sequence[int], xp: Any = np) -> Any:
        """Return the literals' truth values, as `[literals, rows]`."""
        places, signs = self.locate(literals)
        return evaluation.truths[xp.asarray(places)] * xp.asarray(signs[:, None], dtype=xp.int8)

    def numbers_of(self, evaluation: Evaluation, nodes: Sequence[int], xp: Any = np) -> Any:
        """Return the nodes' numbers, as `[nodes, rows]`."""
        return evaluation.numbers[xp.asarray(np.array([self.places[n] for n in nodes], dtype=int))]

    def blocks(self, values: np.ndarray) -> Iterator[tuple[slice, Evaluation]]:
        """Evaluate some rows at a time, so that memory does not grow with rows × rules."""
        for start in range(0, len(values) or 1, self._block_rows):
            rows = slice(start, start + self._block_rows)
            yield rows, self.evaluate(values[rows])

    def fires(self, values: np.ndarray, literals: Sequence[int]) -> np.ndarray:
        """Boolean `[rows, literals]`: where each is definitely true."""
        fires = np.empty((len(literals), len(values)), dtype=bool)
        for rows, evaluation in self.blocks(values):
            fires[:, rows] = self.truths_of(evaluation, literals) > 0
        return fires.T
