"""Removes text values that may identify a person from what a model or a draft learns."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from instil.data.sample import Sample
from instil.data.schema import UNSEEN, WITHHELD, Column, Kind
from instil.errors import listed, notify
from instil.knowledge.circuit.graph import Circuit, Op, node_of
from instil.knowledge.circuit.new_categories import closed_columns

SEVERAL, FEWEST, SHARE = 5, 2, 0.05
"""A value is shared if `SEVERAL` rows hold it.

In a small table `SHARE` of the rows is enough, if that is at least `FEWEST`.
"""
MOST_SHARED = 512
"""No method learns from more of one column's categories."""
MANY = 15
"""A column of this many values or more names people, if most rows hold one that is not shared."""

_PERSONAL = re.compile(
    r"(first|last|full|given|family|middle|sur|fore)?name|(tele)?phone(number|no)?|mobile|e?mail"
    r"|(home|street|email|ip)?address|ssn|iban|passport(number|no)?|(patient|customer|client|"
    r"employee|user|person|applicant|student|member|subject|contact)(name|id|no|number)?"
)
"""The name of a column that tells people apart, however many rows each person has."""
_E_MAIL = re.compile(r"\S@\S+\.\w")


def withheld(
    sample: Sample, circuit: Circuit, *, reads_inputs: bool = True, typed: Collection[str] = ()
) -> Sample:
    """Keep only the categories that the rules name, or that are used and that several rows share.

    The others become new categories. `typed` names the columns whose type lists their categories.
    """
    columns, values = list(sample.schema.columns), sample.values
    personal = []
    named, closed = _named(circuit), closed_columns(circuit, sample.schema)
    for position, column in enumerate(columns):
        is_answer = column.codes_meaning(True) is not None
        if column.kind is not Kind.CATEGORY or column.sequence or is_answer or not column.is_read:
            continue
        cells = sample.values[:, position]
        counts = np.bincount(cells[cells >= 0].astype(int), minlength=len(column.categories))
        kept = np.zeros(len(counts), dtype=bool)
        is_used = (column.is_input and reads_inputs) or position in circuit.columns
        is_personal = _names_people(column, counts)
        if is_personal and column.is_input and reads_inputs and not column.declared:
            personal.append(column.name)
        if is_used and not is_personal:
            kept = _shared(column, counts, len(cells), position in closed, column.name in typed)
        declared = set(column.declared)
        kept |= np.array([each in declared for each in column.categories], dtype=bool)
        kept[list(named[position])] = True
        if not kept.all():
            pairs = enumerate(zip(column.categories, kept, strict=True))
            names = (name if is_kept else f"{WITHHELD}{code}" for code, (name, is_kept) in pairs)
            columns[position] = replace(column, categories=tuple(names))
            values = values.copy(order="K") if values is sample.values else values
            values[np.isin(cells, np.flatnonzero(~kept)), position] = UNSEEN
    if personal:
        notify(
            f"Left the values of {listed(personal)} out of the model, since they seem to name "
            "people. To use some, list them in ':- categories(column, [...]).'"
        )
    return replace(sample, schema=replace(sample.schema, columns=tuple(columns)), values=values)


def _names_people(column: Column, counts: np.ndarray) -> bool:
    if _PERSONAL.fullmatch(re.sub(r"[\W_]", "", column.name.casefold())):
        return bool(np.count_nonzero(counts) > SEVERAL)
    rare = counts[counts < SEVERAL].sum()
    return bool(np.count_nonzero(counts) >= MANY and 2 * rare > counts.sum())


def _shared(
    column: Column, counts: np.ndarray, rows: int, is_constrained: bool, is_listed: bool
) -> np.ndarray:
    kept = counts >= np.clip(math.ceil(SHARE * rows), FEWEST, SEVERAL)
    if not is_constrained:
        kept[np.argsort(-counts, kind="stable")[MOST_SHARED:]] = False
    elif is_listed:
        kept[:] = True
    return kept & np.array([not _E_MAIL.search(each) for each in column.categories], dtype=bool)


def _named(circuit: Circuit) -> dict[int, set[int]]:
    """For each column, the codes that the rules test for."""
    nodes = circuit.nodes
    # To compare two columns, the compiler tests for every category. The user named none of them.
    recodings = {
        number
        for node in nodes
        if node.op is Op.EQUAL and all(nodes[n].op is not Op.CONSTANT for n in node.numbers)
        for number in node.numbers
        if nodes[number].op is Op.SELECT
    }
    tests = {node_of(rule.body) for rule in circuit.rules}
    tests.update(node for each in circuit.constraints for node in each.nodes)
    tests.update(c for at, node in enumerate(nodes) if at not in recodings for c in node.children)
    named: dict[int, set[int]] = defaultdict(set)
    for node in (nodes[test] for test in tests if nodes[test].op is Op.MEMBER):
        if (tested := nodes[node.numbers[0]]).op is Op.COLUMN:
            named[int(tested.constants[0])].update(int(c) for c in node.constants if c >= 0)
    return named
