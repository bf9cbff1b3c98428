"""Why an atom holds: the derivation whose weakest step is strongest."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count

from instil.language.syntax import Call, Clause, Name, walk
from instil.relational.ground_terms import Ground, matches
from instil.relational.grounding import Body, Grounding


class Proofs:
    def __init__(self, grounding: Grounding, truths: Mapping[int, float]) -> None:
        """Every clause of the grounding is open, so that each ground rule keeps its marker."""
        self._grounding, self._truths = grounding, truths
        self._reasons = self._strongest_bodies()

    def _strongest_bodies(self) -> dict[int, Body]:
        """Dijkstra's method. An atom is settled only after its reasons, so none is circular."""
        grounding, arrival = self._grounding, count()
        strength = dict(grounding.chances)
        strength |= {-atom: 1 - truth for atom, truth in self._truths.items()}
        queue: list[tuple[float, int, int, Body]] = []
        waiting, reasons = defaultdict(list), dict[int, Body]()

        def offer(head: int, body: Body) -> None:
            if missing := next((each for each in body if each not in strength), None):
                waiting[missing].append((head, body))
            else:
                weakest = min(map(strength.__getitem__, body), default=1.0)
                heapq.heappush(queue, (-weakest, next(arrival), head, body))

        for head, bodies in grounding.bodies.items():
            for body in bodies:
                offer(head, body)
        while queue:
            weakness, _, head, body = heapq.heappop(queue)
            if head not in reasons:
                reasons[head], strength[head] = body, -weakness
                for rule in waiting.pop(head, ()):
                    offer(*rule)
        return reasons

    def of(self, goal: int) -> str:
        """The goal's literals, each above its own reasons."""
        return "\n".join(self.lines(self._premises(goal)))

    def lines(self, literals: list[int]) -> Iterator[str]:
        grounding, shown = self._grounding, set()
        pending = [(each, 0) for each in reversed(literals)]
        while pending:
            literal, indent = pending.pop()
            truth = self._truths[literal] if literal > 0 else 1 - self._truths[-literal]
            line = "  " * indent + f"{truth:.4g} :: " * (truth < 1) + grounding.text(literal)
            if literal < 0:
                yield line
            elif literal in shown and self._premises(literal):
                yield f"{line}  % as above"
            else:
                shown.add(literal)
                yield f"{line}  % line {self._clause(literal).line}"
                pending += [(each, indent + 1) for each in reversed(self._premises(literal))]

    def _clause(self, atom: int) -> Clause:
        markers = self._grounding.markers
        marker = next(each for each in self._reasons[atom] if each in markers)
        return self._grounding.stated[markers[marker]].clause

    def _premises(self, atom: int) -> list[int]:
        """The literals that prove an atom, put back in the order of their clause."""
        atoms, clause, values = self._grounding.atoms, self._clause(atom), dict[str, Ground]()
        left, ordered = [each for each in self._reasons[atom] if abs(each) in atoms], []
        matches(clause.head or Name("_"), atoms[atom], values)
        for goal in walk(clause.body):
            fitting = (
                n for n in left if isinstance(goal, Call) and matches(goal, atoms[abs(n)], values)
            )
            if literal := next(fitting, None):
                left.remove(literal)
                ordered.append(literal)
        return ordered + left
