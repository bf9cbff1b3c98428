"""Decision diagrams as sums of products, which are evaluated a level at a time.

A node is the sum, over its choice's outcomes, of the outcome's weight times the node that it leads
to. A choice that a path skips adds nothing, since its weights add up to 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from instil.errors import InstilError
from instil.relational.probability.choices import Choices
from instil.relational.probability.sweeps import Sweep, summing

NEVER, ALWAYS = 0, 1
"""The first two nodes."""


@dataclass(frozen=True, eq=False)
class Sums:
    """A graph of sums and products. Edges are sorted by parent, and nodes by height."""

    parents: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    """Each edge's row among the weights of `Choices`."""
    ends: list[int]
    """The edges of each height lie between two of these."""
    roots: np.ndarray

    @property
    def size(self) -> int:
        return int(self.parents[-1]) + 1 if len(self.parents) else ALWAYS + 1

    def levels(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise(self.ends))

    @cached_property
    def _heights(self) -> np.ndarray:
        heights = np.zeros(self.size, dtype=int)
        heights[self.parents] = np.repeat(np.arange(1, len(self.ends)), np.diff(self.ends))
        return heights

    @cached_property
    def _up(self) -> tuple[Sweep, np.ndarray]:
        sweep = Sweep(self.parents, self.children, self._heights[self.parents])
        return sweep, np.append(self.weights, -1)[sweep.edges]

    @cached_property
    def _down(self) -> tuple[Sweep, np.ndarray]:
        edges = np.flatnonzero(self.children > ALWAYS)
        depths = self._heights.max() - self._heights[self.children[edges]]
        sweep = Sweep(self.children[edges], self.parents[edges], depths)
        return sweep, np.append(edges, -1)[sweep.edges]

    @cached_property
    def _by_weight(self) -> Any:
        return summing(self.weights)

    def evaluate(self, weights: np.ndarray, add: np.ufunc | None = None) -> np.ndarray:
        """Every node's value `[nodes, batch]`, from weights `[rows, batch]`.

        With `add`, both are logarithms.
        """
        (sweep, rows), nothing = self._up, 0.0 if add is None else -np.inf
        values = np.full((self.size, weights.shape[1]), nothing)
        values[ALWAYS], factors = add is None, _padded(weights, nothing).take(rows, 0)
        if add is None:
            sweep.run(values, factors)
        else:
            sweep.run_in_logs(values, factors, add)
        return values

    def gradient(
        self, values: np.ndarray, weights: np.ndarray, at_roots: np.ndarray, *, in_logs: bool
    ) -> np.ndarray:
        """The gradient with respect to the weights, given that with respect to the roots."""
        flows, below = np.zeros_like(values), values.take(self.children, 0)
        np.add.at(flows, self.roots, at_roots)
        factors = weights.take(self.weights, 0)
        if in_logs:
            with np.errstate(invalid="ignore"):
                below = factors = np.nan_to_num(np.exp(below + factors - values[self.parents]))
        sweep, edges = self._down
        sweep.run(flows, _padded(factors, 0.0).take(edges, 0))
        below *= flows.take(self.parents, 0)
        found = np.zeros_like(weights)
        found[: self._by_weight.shape[0]] = self._by_weight @ below
        return found

    def of(self, roots: Sequence[int]) -> "Sums":
        """The part of the graph that these roots need, with no condition to divide by."""
        is_needed = np.zeros(self.size, dtype=bool)
        is_needed[[NEVER, ALWAYS, *self.roots[roots]]] = True
        for edges in reversed([*self.levels()]):
            is_needed[self.children[edges][is_needed[self.parents[edges]]]] = True
        kept, number = is_needed[self.parents], is_needed.cumsum() - 1
        ends = np.unique(np.r_[0, kept.cumsum()][self.ends]).tolist()
        parents, children = number[self.parents[kept]], number[self.children[kept]]
        return Sums(
            parents,
            children,
            self.weights[kept],
            ends,
            np.append(number[self.roots[roots]], ALWAYS),
        )


def _padded(rows: np.ndarray, nothing: float) -> np.ndarray:
    return np.concatenate([rows, np.full((1, rows.shape[1]), nothing)])


def too_hard(cause: str) -> InstilError:
    return InstilError(
        f"Exact probabilities are out of reach for this program, since {cause}. Ask a narrower "
        "goal, raise the limit, or choose a fuzzy logic, 'product' or 'godel', which gives truths "
        "and not probabilities."
    )


def sums_of(
    diagrams: Sequence[Any],
    choices: Choices,
    levels: Sequence[tuple[int, range]],
    limit: int,
) -> Sums:
    manager = diagrams[0].manager
    found = [manager.false(), manager.true()]
    numbers = {diagram: number for number, diagram in enumerate(found)}
    edges: list[int] = []
    rows = {choice: choices.weights_of(choice) for choice, _ in levels}
    tops = [len(levels)] * 2

    def number_of(diagram: Any) -> int:
        if (number := numbers.setdefault(diagram, len(found))) == len(found):
            found.append(diagram)
            tops.append(diagram.node_var())
        return number

    roots = [*map(number_of, diagrams)]
    parent = ALWAYS
    while (parent := parent + 1) < len(found):
        choice, bits = levels[tops[parent]]
        outcomes = found[parent].cofactors() if len(bits) == 1 else _outcomes(found[parent], bits)
        for row, outcome in zip(rows[choice], outcomes, strict=False):
            if child := number_of(outcome):
                edges += parent, child, row
        if len(found) > limit:
            raise too_hard(f"its answers need more than {limit:,} nodes")

    parents, children, weights = np.array(edges, dtype=np.int64).reshape(-1, 3).T
    heights = [0] * len(found)
    upward = np.argsort(-np.array(tops)[parents], kind="stable")
    for above, below in zip(parents[upward].tolist(), children[upward].tolist(), strict=True):
        if heights[above] <= heights[below]:
            heights[above] = heights[below] + 1
    number = np.argsort(np.argsort(heights, kind="stable"))
    order = np.argsort(number[parents], kind="stable")
    ends = np.searchsorted(np.array(heights)[parents[order]], np.arange(1, max(heights) + 2))
    return Sums(
        number[parents[order]],
        number[children[order]],
        weights[order],
        ends.tolist(),
        number[roots],
    )


def _outcomes(diagram: Any, bits: range) -> list[Any]:
    """The diagram that remains after each outcome of a choice. Spare codes mean "none"."""
    found = [diagram]
    for bit in bits:
        pairs = (each.cofactors() if each.node_var() == bit else (each, each) for each in found)
        found = [side for pair in pairs for side in pair]
    return found
