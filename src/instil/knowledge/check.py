"""How rules do on a table, with no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from instil.knowledge.circuit import TRUE, Circuit, Op, Rule, negate, node_of
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.prover import contradictory
from instil.tables.sample import Sample
from instil.tables.target import UNLABELLED

_PROOFS_PER_RULE = 20
_ROWS_TO_SCREEN = 512


@dataclass(frozen=True, eq=False)
class Check:
    rows: int
    uncovered: int
    """Rows on which no class's rules fire."""
    conflicts: int
    """Rows on which the rules of several classes fire."""
    correct: int
    """Rows whose label is the class of the first rule that fires."""
    accuracy: float
    """Of the rules as a predictor, which gives an uncovered row the commonest label."""
    rules: pd.DataFrame
    """For each clause: line, rule, label, fires, coverage, precision and remark."""
    fired: dict[str, dict[str, int]]
    """For each class, the rows on which it fires, counted by their true label."""
    advice: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        rules = self.rules.astype(object).where(self.rules.notna(), None).to_dict("records")
        return vars(self) | {"rules": rules, "advice": list(self.advice)}


def check(knowledge: Knowledge, sample: Sample) -> Check:
    circuit, names = knowledge.circuit, knowledge.target.names
    labelled = sample.labels != UNLABELLED
    classes = knowledge.exact.fires(sample.values, knowledge.class_literals)
    fired = classes.sum(axis=1)
    right = knowledge.conclude(sample.values) == sample.labels
    conflicts = int((fired > 1).sum())
    return Check(
        rows=len(sample),
        uncovered=int((fired == 0).sum()),
        conflicts=conflicts,
        correct=int(right[fired > 0].sum()),
        accuracy=float(right.sum() / max(labelled.sum(), 1)),
        rules=_rule_table(knowledge, sample),
        fired={
            name: dict(zip(names, _count(sample.labels[rows & labelled], len(names)), strict=True))
            for name, rows in zip(names, classes.T, strict=True)
        },
        advice=tuple(_advice(circuit, names, conflicts)),
    )


def _count(labels: np.ndarray, classes: int) -> list[int]:
    return [int(count) for count in np.bincount(labels, minlength=classes)]


def _rule_table(knowledge: Knowledge, sample: Sample) -> pd.DataFrame:
    rules, exact = knowledge.circuit.rules, knowledge.exact
    places, signs = exact.locate([rule.holds for rule in rules] + [rule.body for rule in rules])
    labels = np.array([-2 if rule.label is None else rule.label for rule in rules])[:, None]
    fires, matches, judged, right = np.zeros((4, len(rules)), dtype=int)
    for rows, evaluation in exact.blocks(sample.values):
        holds, bodies = np.split(evaluation.truths[places] == signs[:, None], 2)
        if knowledge.circuit.ordered:
            holds &= (labels < 0) | ((holds & (labels >= 0)).cumsum(axis=0) == 1)
        fires += holds.sum(axis=1)
        matches += bodies.sum(axis=1)
        judged += (holds & (sample.labels[rows] != UNLABELLED)).sum(axis=1)
        right += (holds & (sample.labels[rows] == labels)).sum(axis=1)
    remarks = [
        "" if count else "dead: earlier rules take its rows" if matched else "dead: never fires"
        for count, matched in zip(fires, matches, strict=True)
    ]
    for place, wider in _subsumed(knowledge, sample).items():
        remarks[place] = "; ".join(filter(None, [remarks[place], f"subsumed by line {wider}"]))
    names = knowledge.target.names
    return pd.DataFrame(
        {
            "line": [rule.clause.line for rule in rules],
            "rule": [str(rule.clause) for rule in rules],
            "label": pd.Series(
                [None if r.label is None else names[r.label] for r in rules], dtype=object
            ),
            "fires": fires,
            "coverage": fires / len(sample),
            "precision": np.where(
                (labels[:, 0] >= 0) & (judged > 0), right / judged.clip(1), np.nan
            ),
            "remark": remarks,
        }
    )


def _subsumed(knowledge: Knowledge, sample: Sample) -> dict[int, int]:
    """Each rule that can be deleted with no change on any table, and the line that covers it."""
    circuit = knowledge.circuit
    by_head: dict[object, list[int]] = {}
    for place, rule in enumerate(circuit.rules):
        head = rule.clause.head
        if rule.label is not None or (head and not head.parts):
            by_head.setdefault(head if rule.label is None else rule.label, []).append(place)
    columns = _columns_read(circuit)
    rows = sample.values[:: 1 + len(sample) // _ROWS_TO_SCREEN]
    found: dict[int, int] = {}
    for places in by_head.values():
        rules = [circuit.rules[place] for place in places]
        fires = knowledge.exact.fires(rows, [rule.body for rule in rules]).astype(np.float32)
        reads = [columns[node_of(rule.body)] for rule in rules]
        # Only a rule that fires on all of this one's rows, with no other column, can cover it.
        escapes = fires.T @ (1 - fires)
        for own in reversed(range(len(rules))):
            wider = (
                rules[other]
                for other in np.flatnonzero(escapes[own] == 0)
                if other != own and not reads[other] & ~reads[own] and places[other] not in found
            )
            for _, rival in zip(range(_PROOFS_PER_RULE), wider, strict=False):
                if _covers(circuit, rival, rules[own]):
                    found[places[own]] = rival.clause.line
                    break
    return found


def _covers(circuit: Circuit, wide: Rule, narrow: Rule) -> bool:
    # In a decision list, a later rule stands in only where no rule between them takes the row.
    stand_in = wide.body if wide.clause.span.start < narrow.clause.span.start else wide.holds
    return contradictory(circuit.nodes, [narrow.body, negate(stand_in)])


def _columns_read(circuit: Circuit) -> list[int]:
    """For each node, a bit for each column under it."""
    masks: list[int] = []
    for node in circuit.nodes:
        mask = 1 << int(node.constants[0]) if node.op is Op.COLUMN else 0
        for child in node.children:
            mask |= masks[child]
        masks.append(mask)
    return masks


def _advice(circuit: Circuit, names: Sequence[str], conflicts: int) -> list[str]:
    advice = []
    if conflicts:
        always = [rule.clause.line for rule in circuit.class_rules if rule.holds == TRUE]
        cause = f"The rule on line {always[0]} holds on every row, so " if always else "The "
        advice.append(
            f"{cause}rules of several classes fire together on {conflicts:,} rows. If the first "
            "rule that fires should win, add ':- ordered.' to the file, or pass --ordered."
        )
    if free := [name for label, name in enumerate(names) if label not in circuit.classes]:
        advice.append(f"No rule concludes {', '.join(free)}: networks learn that from the data.")
    return advice
