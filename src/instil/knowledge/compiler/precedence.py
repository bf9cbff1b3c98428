"""What a rule of a decision list waits for."""

from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.prover import contradictory

_BLOCK = 24


class Rivals:
    """The bodies that one class's rules wait for, kept to log n links and levels for each rule."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.rules_seen = 0
        self._tiers: list[list[int]] = [[]]
        """Tier k holds disjunctions of `_BLOCK ** k` bodies."""

    def add(self, body: int) -> None:
        self._tiers[0].append(body)
        for level, tier in enumerate(self._tiers):
            if len(tier) == _BLOCK:
                if level + 1 == len(self._tiers):
                    self._tiers.append([])
                self._tiers[level + 1].append(self._builder.any_of(tier))
                tier.clear()

    def of(self, body: int) -> list[int]:
        """Leaves of one decision tree exclude one another, and need no link."""
        recent = [e for e in self._tiers[0] if not contradictory(self._builder.nodes, [body, e])]
        return recent + [earlier for tier in self._tiers[1:] for earlier in tier]
