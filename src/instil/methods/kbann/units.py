"""Rules as threshold units: KBANN's steps 1 to 3, and the choice of ω."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from instil.knowledge.circuit.graph import Circuit, Op, literal_of, negate, node_of

TRADITIONAL_OMEGA = 4.0


@dataclass(eq=False)
class Unit:
    """Active when at least `count` of its links hold."""

    links: list["Link"] = field(default_factory=list)
    count: int = 1
    trainable: bool = True
    level: int = 1
    omega: float = TRADITIONAL_OMEGA
    feeds: list["Unit"] = field(default_factory=list)
    label: int | None = None
    """The class whose output this is."""
    node: int | None = None
    """The gate that it stands for."""

    @property
    def bias(self) -> float:
        negated = sum(link.negated for link in self.links)
        return -(self.count - negated - 0.5) * self.omega

    @property
    def veto(self) -> float:
        """A weight that turns the unit off even when all of its links hold."""
        return (len(self.links) - self.count + 1) * self.omega


@dataclass(frozen=True)
class Link:
    source: Unit | int
    """A unit, or the position of an input."""
    negated: bool


def build_units(
    circuit: Circuit,
    inputs: Sequence[int],
    gates: Sequence[int],
    outputs: Sequence[int],
    omega: float | None,
) -> list[Unit]:
    """A unit for each gate and each class, sources first. `inputs` and `outputs` are literals."""
    units: list[Unit] = []
    sources: dict[int, Unit | int] = {literal: place for place, literal in enumerate(inputs)}

    def link(literal: int) -> Link:
        is_direct = literal in sources
        return Link(sources[literal if is_direct else negate(literal)], not is_direct)

    def add(links: list[Link], count: int, trainable: bool) -> Unit:
        feeders = [link.source for link in links if isinstance(link.source, Unit)]
        level = 1 + max((feeder.level for feeder in feeders), default=0)
        units.append(Unit(links, count, trainable, level))
        for feeder in feeders:
            feeder.feeds.append(units[-1])
        return units[-1]

    for index in gates:
        node = circuit.nodes[index]
        links = [link(literal) for literal in node.literals]
        opposites = [Link(each.source, not each.negated) for each in links]
        if node.op is Op.EQUIVALENT:
            count = 1
            links = [Link(add(both, 2, node.trainable), False) for both in (links, opposites)]
        else:
            count, counted = node.at_least()
            signs = zip(links, opposites, node.literals, counted, strict=True)
            links = [same if written == read else other for same, other, written, read in signs]
        sources[literal_of(index)] = gate = add(links, count, node.trainable)
        gate.node = index

    fixed_classes = {rule.label for rule in circuit.class_rules if rule.clause.fixed}
    for label, literal in enumerate(outputs):
        trainable = label not in fixed_classes
        unit = sources.get(literal) if node_of(literal) in gates else None
        if not isinstance(unit, Unit) or unit.label is not None or unit.trainable != trainable:
            # A class with no rule has a unit that is off, and learns from its other links.
            unit = add([link(literal)] if label in circuit.classes else [], 1, trainable)
        unit.label = label

    for unit in units:
        unit.omega = _least_omega(unit) if omega is None else float(omega)
    return units


def _least_omega(unit: Unit) -> float:
    """The weight at which the unit is crisp enough for those that it feeds.

    A unit with k links to other units reads them rightly if each errs by at most 1/4k, which
    leaves it a quarter of a link from its threshold. Inputs are exact, and leave it a half.
    """
    fan_in = max((_links_to_units(fed) for fed in unit.feeds), default=0)
    clearance = 0.25 if _links_to_units(unit) else 0.5
    return max(TRADITIONAL_OMEGA, math.log(4 * fan_in - 1) / clearance if fan_in else 0)


def _links_to_units(unit: Unit) -> int:
    return sum(isinstance(link.source, Unit) for link in unit.links)
