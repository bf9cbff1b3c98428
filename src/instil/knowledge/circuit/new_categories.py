"""The constraints as a circuit of their own, in which a new category is unknown.

To a rule, `miners` is not `miner`. But it may be a typo for it, so a constraint still applies.
"""

from collections.abc import Mapping
from dataclasses import replace

from instil.data.schema import UNSEEN, Kind, Schema
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import (
    Circuit,
    Node,
    Op,
    is_negated,
    literal_of,
    negate,
    node_of,
)


def closed_columns(circuit: Circuit, schema: Schema) -> list[int]:
    """The text columns that constraints read, and in which they do not expect new values."""
    read = circuit.columns_under(node for each in circuit.constraints for node in each.nodes)
    columns = {position: schema.columns[position] for position in read}
    return [
        p for p, column in columns.items() if column.kind is Kind.CATEGORY and not column.is_open
    ]


def failing_closed(circuit: Circuit, schema: Schema) -> Circuit:
    builder, closed = Builder(), set(closed_columns(circuit, schema))
    plain: dict[int, int] = {}
    strict: dict[int, int] = {}
    for index in circuit.nodes_under(n for each in circuit.constraints for n in each.nodes):
        node = circuit.nodes[index]
        plain[index] = same = builder.add(_renumbered(node, plain))
        if node.op is Op.COLUMN and node.constants[0] in closed:
            strict[index] = builder.select([(negate(builder.member(same, [UNSEEN])), same)])
        else:
            # Whatever a new category stands for, its cell is not missing.
            strict[index] = (
                same if node.op is Op.MISSING else builder.add(_renumbered(node, strict))
            )
    constraints = tuple(
        replace(
            each,
            forbids=tuple(_literal(body, strict) for body in each.forbids),
            bounds=tuple(
                bound._replace(applies=_literal(bound.applies, strict), number=strict[bound.number])
                for bound in each.bounds
            ),
        )
        for each in circuit.constraints
    )
    return Circuit(tuple(builder.nodes), (), {}, {}, False, constraints, ())


def _literal(literal: int, nodes: Mapping[int, int]) -> int:
    return literal_of(nodes[node_of(literal)]) + is_negated(literal)


def _renumbered(node: Node, nodes: Mapping[int, int]) -> Node:
    return node._replace(
        numbers=tuple(nodes[number] for number in node.numbers),
        literals=tuple(_literal(literal, nodes) for literal in node.literals),
    )
