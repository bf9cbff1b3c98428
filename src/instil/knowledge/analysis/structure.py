"""What a theory's conclusions rest on: helpers, other classes and columns."""

from typing import NamedTuple

from instil.knowledge.circuit.graph import GATES, Op, is_negated, negate, node_of
from instil.knowledge.compiler.names import loosely
from instil.knowledge.compiler.predicates import signature
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import walk

Part = tuple[str, str]
"""A kind (column, helper, class or constraint), and a name."""


class Link(NamedTuple):
    source: Part
    user: Part
    negated: bool


def structure(knowledge: Knowledge) -> list[Link]:
    """Return the dependency links.

    Helpers that give a value or are called in several ways are inlined.
    """
    circuit, schema, target = knowledge.circuit, knowledge.schema, knowledge.target
    names = target.names or (target.name or "y",)
    links: dict[Link, None] = {}

    def columns(nodes: list[int], user: Part) -> None:
        for column in (schema.columns[position] for position in circuit.columns_under(nodes)):
            links[Link(("column", column.sequence or column.name), user, False)] = None

    for rule in circuit.rules:
        head, body = signature(rule.clause.head), rule.clause.body
        if rule.label is None and head.name not in circuit.helpers:
            continue
        user = ("helper", head.name) if rule.label is None else ("class", names[rule.label])
        # Equal formulas share a node, so only the words tell which helper or class is meant.
        words = {signature(term).name for term in walk(body)}
        folded = set(map(loosely, words))
        named: dict[int, Part] = {
            literal: ("class", names[label])
            for label, literal in circuit.classes.items()
            if label != rule.label and loosely(names[label]) in folded
        }
        named |= {circuit.helpers[w]: ("helper", w) for w in sorted(words) if w in circuit.helpers}
        pending, seen = [rule.body], set()
        while pending:
            if (literal := pending.pop()) in seen:
                continue
            seen.add(literal)
            node = circuit.nodes[node_of(literal)]
            if source := named.get(literal) or named.get(negate(literal)):
                links[Link(source, user, literal not in named)] = None
            elif node.op is Op.EQUIVALENT:
                pending += [each ^ is_negated(literal) for each in node.literals]
            elif node.op in GATES:
                pending += node.at_least(is_negated(literal))[1]
            else:
                columns([node_of(literal)], user)
        columns([] if rule.value is None else [rule.value], user)
    for constraint in circuit.constraints:
        columns(constraint.nodes, ("constraint", f"constraint, line {constraint.clause.line}"))
    return list(links)
