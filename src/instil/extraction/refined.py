"""The user's own theory, with the thresholds and weights that training learned."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from instil.data.cells import ISO_DATE, as_days
from instil.data.schema import Column, Kind
from instil.extraction.rule_file import WAS, Remarks
from instil.knowledge.analysis.decompiler import Describer
from instil.knowledge.analysis.rule_terms import date_term
from instil.knowledge.analysis.threshold_shifts import Move
from instil.knowledge.analysis.writer import Writer
from instil.knowledge.circuit.graph import Rule, literal_of, node_of
from instil.knowledge.compiler.names import Names
from instil.knowledge.compiler.predicates import Helper, signature
from instil.language.syntax import COMPARISONS, Call, Number, Operation, SyntaxTree, Term, Text
from instil.methods.predictor import Revision

_WEAK = 0.8
"""A test whose weight has fallen below this gets a remark."""


def refined(
    writer: Writer,
    revision: Revision,
    moves: dict[int, Move],
    trust: pd.DataFrame | None,
    misses: Callable[[SyntaxTree], np.ndarray],
) -> tuple[SyntaxTree, Remarks]:
    """The theory with its learned thresholds, and remarks on its clauses.

    `misses` says how far a theory is from the model's answer on each row.
    """
    if moves and not revision.is_binding:
        before, after = (misses(_revised(writer, revision, each, None)[0]) for each in ({}, moves))
        moves = {i: move for i, move in moves.items() if (after - before)[move.rows].sum() < 0}
    return _revised(writer, revision, moves, trust)


def _revised(
    writer: Writer, revision: Revision, moves: dict[int, Move], trust: pd.DataFrame | None
) -> tuple[SyntaxTree, Remarks]:
    circuit, describer = (
        writer.circuit,
        Describer(writer.builder.nodes, writer.schema, writer.helpers),
    )
    weak: dict[int, list[str]] = defaultdict(list)
    for gate, literal, weight in revision.weights:
        if weight < _WEAK:
            weak[gate].append(
                f"{describer.term(literal)} has a learned weight of only {weight:.2f}"
            )

    # A stated risk is true only of the rows that its rule selects, so its thresholds stay.
    risks = [rule.clause for rule in circuit.rules if rule.risk is not None]
    pinned = writer.helpers_under([*(each.clause for each in circuit.constraints), *risks])
    trusts = (
        {} if trust is None else dict(zip(circuit.class_rules, trust.itertuples(), strict=True))
    )
    clauses, remarks = [], {}
    for place, rule in enumerate(circuit.rules):
        clause, own = rule.clause, _own_nodes(writer, rule)
        is_fixed = clause.fixed or rule.risk is not None
        pending = {} if is_fixed else {index: moves[index] for index in own if index in moves}
        if clause.head and clause.body and signature(clause.head) not in pinned:
            done: set[int] = set()
            clause = replace(clause, body=_rewritten(writer, clause.body, own, pending, done))
            pending = {index: move for index, move in pending.items() if index not in done}
        clauses.append(clause)
        remarks[place] = [f"{WAS}{rule.clause}"] * (clause != rule.clause)
        for index in own if clause.head and not is_fixed else ():
            if move := moves.get(index):
                was, now = map(describer.term, (literal_of(index), move.literal(writer.builder)))
                remarks[place] += [f"training changed {was} to {now}"] * (index in pending)
                remarks[place] += [f"all rows are on one side of {now}"] * move.parts_nothing
        remarks[place] += [remark for index in own for remark in weak.get(index, ())]
        if (row := trusts.get(rule)) and not np.isnan(row.trust):
            remarks[place].append(f"trust {row.trust:.2f}" + f": {row.remark}" * bool(row.remark))
    program = replace(writer.program([], ordered=circuit.ordered), clauses=tuple(clauses))
    return program, remarks


def _own_nodes(writer: Writer, rule: Rule) -> list[int]:
    """The nodes that the clause writes itself, and does not take from a helper or a class."""
    circuit = writer.circuit
    literals = [
        circuit.helpers.get(each.name) if isinstance(each, Helper) else circuit.classes[each.label]
        for each in writer.named_in([rule.clause] if rule.clause.head else [])
        if isinstance(each, Helper) or each.label in circuit.classes
    ]
    borrowed = {node_of(literal) for literal in literals if literal is not None}
    own, pending = {}, [node_of(rule.body)]
    while pending:
        if (index := pending.pop()) not in own and index not in borrowed:
            own[index] = True
            pending += map(node_of, circuit.nodes[index].literals)
    return sorted(own)


def _rewritten(
    writer: Writer, term: Term, own: list[int], moves: dict[int, Move], done: set[int]
) -> Term:
    """Move each constant that stands for just one of the clause's comparisons."""
    is_range = isinstance(term, Call) and term.name.text in ("between", "in", "not_in")
    is_test = isinstance(term, Operation) and term.operator in (*COMPARISONS[2:], "in", "not_in")
    if not (is_range or is_test):
        parts = tuple(_rewritten(writer, part, own, moves, done) for part in term.parts)
        return replace(term, operands=parts) if isinstance(term, Operation) else term
    circuit, names = writer.circuit, Names(writer.schema.names)
    columns = sorted({position for each in term.walk() for position in names.matches(each)})

    def shifted(part: Term) -> Term:
        if isinstance(part, Operation) and part.operator == "list":
            return replace(part, operands=tuple(map(shifted, part.parts)))
        value = part.value if isinstance(part, Number) else None
        if isinstance(part, Text) and ISO_DATE.match(part.text):
            value = as_days("", pd.Series([part.text]))[0]
        # `x > day` and `x =< day` compare with the start of the next day.
        is_day = isinstance(part, Text) and ":" not in part.text
        alike = [
            (index, shift)
            for index in own
            for shift in range(1 + is_day)
            if value is not None
            and index in circuit.comparisons
            and value + shift in map(writer.builder.value_of, circuit.nodes[index].numbers)
            and circuit.columns_under([index]) == columns
        ]
        if len(alike) != 1 or not (move := moves.get(alike[0][0])) or move.now is None:
            return part
        index, shift = alike[0]
        done.add(index)
        if not isinstance(part, Text):
            return Number(move.now)
        dated = (writer.schema.columns[each] for each in columns)
        column = next((each for each in dated if each.kind is Kind.DATE), Column("", Kind.DATE))
        if is_day and not column.zone and move.now % 1 == 0:
            return date_term(column, move.now - shift, as_moment=False)
        return date_term(column, move.now, as_moment=True)

    parts = tuple(map(shifted, term.parts))
    return replace(term, **{"arguments" if is_range else "operands": parts})  # type: ignore[arg-type]
