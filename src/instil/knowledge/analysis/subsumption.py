"""Finds rules that others make redundant."""

from itertools import islice

import numpy as np

from instil.data.sample import Sample
from instil.knowledge.circuit.graph import Circuit, Rule, negate, node_of
from instil.knowledge.circuit.prover import contradictory
from instil.knowledge.knowledge import Knowledge

_PROOFS_PER_RULE = 20
_ROWS_TO_SCREEN = 512


def subsumed(knowledge: Knowledge, sample: Sample) -> dict[int, int]:
    """Each rule that can be deleted with no change on any table, and the line that covers it."""
    circuit = knowledge.circuit
    by_head: dict[object, list[int]] = {}
    for place, rule in enumerate(circuit.rules):
        head = rule.clause.head
        # A stated risk applies to its own rows only, so no other rule can replace it.
        if rule.risk is None and (rule.label is not None or (head and not head.parts)):
            by_head.setdefault(head if rule.label is None else rule.label, []).append(place)
    rows = sample.values[:: 1 + len(sample) // _ROWS_TO_SCREEN]
    found: dict[int, int] = {}
    firing = knowledge.exact.fires(rows, [rule.body for rule in circuit.rules])
    for places in by_head.values():
        rules, fires = [circuit.rules[p] for p in places], firing[:, places].astype(np.float32)
        reads = [set(circuit.columns_under([node_of(rule.body)])) for rule in rules]
        # Only a rule that fires on all of this one's rows, with no other column, can cover it.
        escapes = fires.T @ (1 - fires)
        for own in reversed(range(len(rules))):
            wider = (
                rules[other]
                for other in np.flatnonzero(escapes[own] == 0)
                if other != own and reads[other] <= reads[own] and places[other] not in found
            )
            for candidate in islice(wider, _PROOFS_PER_RULE):
                if _covers(circuit, candidate, rules[own]):
                    found[places[own]] = candidate.clause.line
                    break
    return found


def _covers(circuit: Circuit, wide: Rule, narrow: Rule) -> bool:
    start, end = narrow.clause.span.start, wide.clause.span.start
    if circuit.ordered and any(
        rule.risk is not None and start < rule.clause.span.start < end for rule in circuit.rules
    ):
        return False
    # In a decision list, a later rule stands in only where no rule between them takes the row.
    stand_in = wide.body if end < start else wide.holds
    return contradictory(circuit.nodes, [narrow.body, negate(stand_in)])
