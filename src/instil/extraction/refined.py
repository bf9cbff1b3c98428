"""The user's own theory, with what training made of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from instil.errors import InstilError
from instil.extraction.moved import Move, moved_thresholds
from instil.extraction.writing import Writer
from instil.fuzzy.reading import Leaves, TrainableReading
from instil.knowledge.circuit import Rule, literal_of, node_of
from instil.knowledge.names import Names
from instil.knowledge.predicates import Helper, signature
from instil.knowledge.wording import cell_text
from instil.language.syntax import COMPARISONS, Call, Number, Operation, Program, Term, Text
from instil.tables.cells import ISO_DATE, as_days
from instil.tables.schema import Column, Kind
from instil.training.predictors import Predictor

_WEAK = 0.8
"""A test whose weight has fallen below this gets a remark."""


def refined(
    writer: Writer, predictor: Predictor, values: np.ndarray, trust: pd.DataFrame | None
) -> tuple[Program, dict[int, list[str]]]:
    """The program, and remarks on its clauses by their place."""
    module, circuit = getattr(predictor, "module", None), writer.circuit
    parts = list(module.modules()) if module else []
    # Anchor also has a reading that never trains.
    leaves = [part for part in parts if isinstance(part, Leaves) and part.thresholds]
    readings = [part for part in parts if isinstance(part, TrainableReading)]
    if not (readings or leaves):
        raise InstilError("Only KINS, KBANN and Anchor refine their rules. Use the method 'list'.")
    moves = moved_thresholds(leaves[0], predictor.knowledge, values) if leaves else {}
    weak: dict[int, list[str]] = defaultdict(list)
    for gate, literal, weight in (each for part in readings for each in part.gates.weights()):
        if weight < _WEAK:
            weak[gate].append(f"{writer.decompiler.term(literal)} counts for only {weight:.2f}")

    pinned = writer.helpers_under(each.clause for each in circuit.constraints)
    trusts = (
        {} if trust is None else dict(zip(circuit.class_rules, trust.itertuples(), strict=True))
    )
    clauses, remarks = [], {}
    for place, rule in enumerate(circuit.rules):
        clause, own = rule.clause, _own_nodes(writer, rule)
        pending = {} if clause.fixed else {index: moves[index] for index in own if index in moves}
        if clause.head and clause.body and signature(clause.head) not in pinned:
            done: set[int] = set()
            clause = replace(clause, body=_rewritten(writer, clause.body, own, pending, done))
            pending = {index: move for index, move in pending.items() if index not in done}
        clauses.append(clause)
        remarks[place] = [f"was: {rule.clause}"] * (clause != rule.clause)
        remarks[place] += _moves_left(writer, pending) if clause.head else []
        remarks[place] += [remark for index in own for remark in weak.get(index, ())]
        if (row := trusts.get(rule)) and not np.isnan(row.trust):
            remarks[place].append(f"trust {row.trust:.2f}" + f": {row.remark}" * bool(row.remark))
    program = replace(writer.program([], ordered=circuit.ordered), clauses=tuple(clauses))
    return program, remarks


def _own_nodes(writer: Writer, rule: Rule) -> list[int]:
    """Those that the clause writes itself, and does not have from a helper or a class."""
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


def _moves_left(writer: Writer, moves: dict[int, Move]) -> Iterator[str]:
    for index, move in moves.items():
        was, now = map(writer.decompiler.term, (literal_of(index), move.literal(writer.builder)))
        yield f"training reads {was} as {now}"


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

    def moved(part: Term) -> Term:
        if isinstance(part, Operation) and part.operator == "list":
            return replace(part, operands=tuple(map(moved, part.parts)))
        value = part.value if isinstance(part, Number) else None
        if isinstance(part, Text) and ISO_DATE.match(part.text):
            value = as_days("", pd.Series([part.text]))[0]
        alike = [
            index
            for index in own
            if index in circuit.comparisons
            and value in map(writer.builder.value_of, circuit.nodes[index].numbers)
            and circuit.columns_under([index]) == columns
        ]
        if (
            value is None
            or len(alike) != 1
            or not (move := moves.get(alike[0]))
            or move.now is None
        ):
            return part
        done.add(alike[0])
        is_date = isinstance(part, Text)
        return Text(cell_text(Column("", Kind.DATE), move.now)) if is_date else Number(move.now)

    parts = tuple(map(moved, term.parts))
    return replace(term, **{"arguments" if is_range else "operands": parts})  # type: ignore[arg-type]
