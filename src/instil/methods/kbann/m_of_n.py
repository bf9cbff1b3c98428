"""A KBANN network's units as counting rules."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.knowledge.analysis.cut_points import cuts
from instil.knowledge.analysis.threshold_shifts import shifted_thresholds
from instil.knowledge.analysis.writer import Writer
from instil.knowledge.circuit.graph import FALSE, TRUE, Op, literal_of, negate, node_of
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import SyntaxTree
from instil.methods.kbann.counting import (
    TOLERANCE,
    Counting,
    clustered,
    forward_selection,
    retrained,
)
from instil.methods.kbann.units import Unit

if TYPE_CHECKING:
    from instil.methods.kbann.network import KbannNetwork

_PENALTY_OF_A_TEST, _PENALTY_OF_AN_ALTERNATIVE = 0.0015, 0.005
"""In shares of the rows misjudged."""
_MOST_CLUSTERS = 3
_CUTS_PER_NUMBER = 9
_MOST_CELLS = 30_000_000


class _Reading(NamedTuple):
    literals: list[int]
    unit: Counting
    error: float

    @property
    def used(self) -> list[int]:
        return [self.literals[place] for cluster in self.unit.clusters for place in cluster]


def m_of_n(writer: Writer, network: "KbannNetwork", sample: Sample, real: np.ndarray) -> SyntaxTree:
    reader = _Reader(writer, network, sample, real)
    circuit = writer.circuit
    if network.is_trained:
        rules = reader.decision_list()
    else:
        rules = {label: reader.outputs[label] for label in circuit.classes}
    if rules == circuit.classes:
        clauses = [rule.clause for rule in circuit.class_rules]
        return writer.program(clauses, ordered=circuit.ordered)
    for name, literal in circuit.helpers.items():
        if literal != (new := reader.new(literal)) and node_of(new):
            writer.decompiler.suggest(new, f"refined_{name}")
    clauses = [
        clause
        for label, literal in rules.items()
        if literal != FALSE
        for clause in writer.decompiler.clauses(writer.head(label), literal)
    ]
    return writer.program(clauses, ordered=network.is_trained)


class _Reader:
    """Reads the units from the inputs up. Truths are 1, -1, or 0 for unknown, on each row."""

    def __init__(
        self, writer: Writer, network: "KbannNetwork", sample: Sample, real: np.ndarray
    ) -> None:
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        self._builder, self._network = writer.builder, network
        self._knowledge: Knowledge = network.knowledge
        self._sample, self._weights = sample, weights / weights.sum()
        self._moved = shifted_thresholds(
            network.leaves.shifts(), self._knowledge, sample.values[real]
        )
        self._truths: dict[int, np.ndarray] = {}
        self._new: dict[int, int] = {}
        self._tests: list[int] = []
        self._sizes: dict[int, int] = {}
        self._is_trained = network.is_trained
        self._literals: dict[Unit | int, int] = {}
        self._levels = network.levels()
        self._links = network.links(self._levels)
        self._nets = self._run()
        self.outputs: dict[int, int] = {}
        for unit in self._links:
            reading = self._own(unit, self._nets[unit], np.ones(len(sample), dtype=bool))
            self._literals[unit] = literal = self._adopt(reading, unit)
            if unit.node is not None:
                self._new[unit.node] = literal
            if unit.label is not None:
                self.outputs[unit.label] = literal

    def new(self, literal: int) -> int:
        """What became of one of the theory's literals."""
        return self._new.get(node_of(literal), literal & ~1) ^ (literal & 1)

    @torch.no_grad()
    def _run(self) -> dict[Unit, np.ndarray]:
        """Each unit's net input on each row. It also notes the leaves."""
        knowledge, network, values = self._knowledge, self._network, self._sample.values
        dtype = next(network.parameters()).dtype
        x, facts = knowledge.encoder.transform(values), knowledge.facts(values)
        signals = network.signals(torch.from_numpy(facts).to(dtype))
        nets = network.net_inputs(torch.from_numpy(x).to(dtype), signals)
        layout = knowledge.fact_encoder.layout
        for place, literal in enumerate(network.leaves.literals):
            if move := self._moved.get(node_of(literal)):
                self._new[node_of(literal)] = move.literal(self._builder)
            known = facts[:, layout.exact[node_of(literal)]] != 0
            self._literals[place] = self.new(literal)
            self._note(self.new(literal), np.where(signals[:, place] > 0.5, 1, -1) * known)
        return {
            unit: net.numpy()
            for level, by_unit in zip(self._levels, nets, strict=True)
            for unit, net in zip(level.units, by_unit, strict=True)
        }

    def _note(self, literal: int, truth: np.ndarray) -> None:
        self._truths[literal] = truth.astype(np.int8)
        self._truths[negate(literal)] = -self._truths[literal]

    def decision_list(self) -> dict[int, int]:
        """Where each class beats those after it. The last is one that tests for nothing itself."""
        counts, units = self._knowledge.counts, {unit.label: unit for unit in self._links}
        labels = sorted(
            range(len(counts)),
            key=lambda label: (all(link.negated for link in units[label].links), counts[label]),
        )
        rules, left = {}, np.ones(len(self._sample), dtype=bool)
        for place, label in enumerate(labels[:-1]):
            rival = np.max([self._nets[units[other]] for other in labels[place + 1 :]], axis=0)
            lead = self._nets[units[label]] - rival
            readings = [self._own(units[label], lead, left), *self._sought(lead, left)]
            rules[label] = self._adopt(min(readings, key=self._cost), units[label])
            left = left & (self._truths[rules[label]] < 0)
        return rules | {labels[-1]: TRUE}

    def _cost(self, reading: _Reading) -> float:
        """Its error, and the price of all that would be new to the theory's author."""
        size = sum(self._sizes.get(node_of(each), 1) for each in reading.used)
        ways = len(list(reading.unit.alternatives()))
        return reading.error + _PENALTY_OF_A_TEST * size + _PENALTY_OF_AN_ALTERNATIVE * ways

    def _own(self, unit: Unit, net: np.ndarray, rows: np.ndarray) -> _Reading:
        """By the links of its rule."""
        weights, bias = self._links[unit]
        literals = [self._literals[link.source] for link in unit.links]
        return min(self._readings(literals, np.array(weights), bias, net, rows), key=self._cost)

    def _readings(
        self, literals: list[int], weights: np.ndarray, bias: float, *judged: np.ndarray
    ) -> Iterator[_Reading]:
        """With ever wider clusters. A negative weight is a positive one on the negation."""
        signed = [each ^ bool(weight < 0) for each, weight in zip(literals, weights, strict=True)]
        threshold, tolerance = -bias - weights[weights < 0].sum(), TOLERANCE
        while True:
            unit = clustered(np.abs(weights), threshold, tolerance)
            if len(unit.clusters) <= _MOST_CLUSTERS:
                yield self._retrained(_Reading(signed, unit, 0.0), *judged)
            if len(unit.clusters) <= 1:
                return
            tolerance *= 2

    def _retrained(self, reading: _Reading, net: np.ndarray, rows: np.ndarray) -> _Reading:
        truths = self._truths_of(reading.literals)
        rows = rows & self._truths_of(reading.used).all(axis=0)
        if not (self._is_trained and rows.any()):
            return reading
        weights = self._weights[rows]
        unit, error = retrained(reading.unit, truths[:, rows] > 0, net[rows] > 0, weights)
        return reading._replace(unit=unit, error=error / weights.sum())

    def _truths_of(self, literals: list[int]) -> np.ndarray:
        return np.reshape([self._truths[each] for each in literals], (-1, len(self._sample)))

    def _adopt(self, reading: _Reading, unit: Unit) -> int:
        literal, counting = self._as_literal(reading, unit), reading.unit
        truths = self._truths_of(reading.literals)
        sure, possible = (
            counting.totals(t) > counting.threshold for t in (truths > 0, truths >= 0)
        )
        self._note(literal, sure.astype(int) - ~possible)
        if node_of(literal) != unit.node:
            size = sum(self._sizes.get(node_of(each), 1) for each in reading.used)
            self._sizes.setdefault(node_of(literal), size)
        return literal

    def _sought(self, net: np.ndarray, rows: np.ndarray) -> Iterator[_Reading]:
        """Readings over any tests and helpers, which stand in for links from free units."""
        self._tests = self._tests or list(self._input_tests())
        known = [*self._network.leaves.literals, *self._knowledge.circuit.helpers.values()]
        candidates = [each for each in map(self.new, known) if each in self._truths] + self._tests
        if not (candidates and rows.any()):
            return
        some = np.flatnonzero(rows)[: _MOST_CELLS // len(candidates)]
        holds = np.array([self._truths[each][some] for each in candidates], dtype=np.float32) / 2
        for chosen, weights in forward_selection(holds, net[some], self._weights[some]):
            bias = np.mean(net[some] - weights @ (holds[chosen] + 0.5))
            yield from self._readings([candidates[i] for i in chosen], weights, bias, net, rows)

    def _input_tests(self) -> Iterator[int]:
        builder, encoder, sample = self._builder, self._knowledge.encoder, self._sample
        for position in dict.fromkeys(encoder.sources.tolist()):
            cells, node = sample.values[:, position], builder.column(position)
            if sample.schema.columns[position].kind is Kind.CATEGORY:
                codes = encoder.codes[(encoder.coded == position) & ~np.isnan(encoder.codes)]
                tests = {builder.member(node, [int(code)]): cells == code for code in codes}
            else:
                tests = {
                    builder.compare(">", node, builder.constant(float(cut))): cells > cut
                    for cut in cuts(cells, _CUTS_PER_NUMBER)
                }
            for literal, holds in tests.items():
                self._note(literal, np.where(holds, 1, -1) * ~np.isnan(cells))
                yield literal

    def _as_literal(self, reading: _Reading, unit: Unit) -> int:
        builder = self._builder
        groups = [[reading.literals[place] for place in each] for each in reading.unit.clusters]
        ways = list(reading.unit.alternatives())
        if unit.node is not None and len(groups) == 1 and ways == [(unit.count,)]:
            node = builder.nodes[unit.node]
            if node.op is not Op.IMPLIES and sorted(groups[0]) == sorted(node.literals):
                return literal_of(unit.node)

        def counted(count: int, literals: list[int]) -> int:
            if count in (1, len(literals)):
                return builder.any_of(literals) if count == 1 else builder.all_of(literals)
            return builder.at_least(count, sorted(literals), trainable=False)

        return builder.any_of(
            builder.all_of(map(counted, counts, groups, strict=False)) for counts in ways
        )
