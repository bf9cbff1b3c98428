"""How rules do on a table, with no training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.errors import InstilError, listed
from instil.knowledge.analysis.subsumption import subsumed
from instil.knowledge.circuit.graph import TRUE
from instil.knowledge.compiler.names import Names
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Number, Operation, walk


@dataclass(frozen=True, eq=False)
class Check:
    rows: int
    uncovered: int
    """Rows on which no rule fires."""
    conflicts: int
    """Rows on which rules of several classes, or with different values, fire."""
    correct: int | None
    """Rows whose label is the class of the first rule that fires."""
    accuracy: float | None
    """Of the rules as a predictor, with no constraint. Uncovered rows get the commonest label."""
    rmse: float | None
    """The same in regression, where an uncovered row gets the mean."""
    r2: float | None
    rules: pd.DataFrame
    """For each clause: line, rule, kind, label, fires, coverage, precision, rmse and remark."""
    fired: dict[str, dict[str, int]]
    """For each class, the rows on which it fires, counted by their true label."""
    advice: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        rules = self.rules.astype(object).where(self.rules.notna(), None).to_dict("records")
        return vars(self) | {"rules": rules, "advice": list(self.advice)}


def check(knowledge: Knowledge, sample: Sample) -> Check:
    target, labelled = knowledge.target, sample.labelled
    counted = tally(knowledge, sample)
    concluded, labels = target.decide(knowledge.conclude(sample.values)), sample.labels
    correct = accuracy = rmse = r2 = None
    if target.is_numeric:
        rmse = float(np.sqrt(target.errors(concluded, labels)[labelled].mean()))
        r2 = float(1 - (rmse / knowledge.calibration.target[1]) ** 2)
    else:
        correct = int((concluded == labels)[counted.covered].sum())
        accuracy = float((concluded == labels).sum() / max(labelled.sum(), 1))
    fired, firing = {}, knowledge.exact.fires(sample.values, knowledge.class_literals)
    for name, rows in zip(target.names, firing.T, strict=True):
        by_label = np.bincount(labels[rows & labelled], minlength=target.outputs)
        fired[name] = dict(zip(target.names, by_label.tolist(), strict=True))
    uncovered, rules = int((~counted.covered).sum()), _rule_table(knowledge, sample, counted)
    advice = tuple(_advice(knowledge, sample, counted.conflicts))
    return Check(
        len(sample), uncovered, counted.conflicts, correct, accuracy, rmse, r2, rules, fired, advice
    )


class Tally(NamedTuple):
    covered: np.ndarray
    conflicts: int
    fires: np.ndarray
    """For each clause, as are the rest."""
    matches: np.ndarray
    """Rows on which the body holds, whether or not an earlier rule takes them."""
    score: np.ndarray
    """Over the labelled rows on which it fires: the share that is right, or the RMSE."""


def tally(knowledge: Knowledge, sample: Sample) -> Tally:
    exact, circuit = knowledge.exact, knowledge.circuit
    concludes = np.array([rule.label is not None for rule in circuit.rules], dtype=bool)
    covered, conflicts = np.empty(len(sample), dtype=bool), 0
    fires, matches, scored, total = np.zeros((4, len(circuit.rules)))
    labelled = sample.labelled
    for rows, evaluation in exact.blocks(sample.values):
        holds = exact.truths_of(evaluation, [rule.holds for rule in circuit.rules]) > 0
        matches += (exact.truths_of(evaluation, [rule.body for rule in circuit.rules]) > 0).sum(1)
        if circuit.ordered:
            holds[concludes] &= holds[concludes].cumsum(axis=0) == 1
        fires += holds.sum(axis=1)
        firing = holds[concludes]
        if knowledge.target.is_numeric:
            given = exact.numbers_of(evaluation, circuit.values)
            points = (given - sample.labels[rows]) ** 2
        else:
            given = np.array([rule.label for rule in circuit.class_rules], dtype=float)[:, None]
            points = given == sample.labels[rows]
        covered[rows] = firing.any(axis=0)
        highest = np.where(firing, given, -np.inf).max(axis=0, initial=-np.inf)
        conflicts += int((firing & (given != highest)).any(axis=0).sum())
        scored[concludes] += (firing & labelled[rows]).sum(axis=1)
        total[concludes] += np.where(firing & labelled[rows], points, 0).sum(axis=1)
    mean = np.where(scored > 0, total / scored.clip(1), np.nan)
    score = np.sqrt(mean) if knowledge.target.is_numeric else mean
    return Tally(covered, conflicts, fires.astype(int), matches, score)


def _rule_table(knowledge: Knowledge, sample: Sample, counted: Tally) -> pd.DataFrame:
    rules, target = knowledge.circuit.rules, knowledge.target
    remarks = [
        "" if count else "dead: earlier rules take its rows" if matched else "dead: never fires"
        for count, matched in zip(counted.fires, counted.matches, strict=True)
    ]
    for place, wider in ({} if target.is_numeric else subsumed(knowledge, sample)).items():
        remarks[place] = "; ".join(filter(None, [remarks[place], f"subsumed by line {wider}"]))
    known = sample.take(sample.labelled)
    breaches = knowledge.constraints.broken(known.values, known.labels).sum(axis=1)
    fires = counted.fires.copy()
    places = [place for place, rule in enumerate(rules) if rule.clause.head is None]
    for place, count in zip(places, breaches, strict=True):
        fires[place] = count
        remarks[place] = "forbids the labels of these rows" if count else "forbids no label"
    labels = [
        None if r.label is None or target.is_numeric else target.names[r.label] for r in rules
    ]
    return pd.DataFrame(
        {
            "line": [rule.clause.line for rule in rules],
            "rule": [str(rule.clause) for rule in rules],
            "kind": [
                "rule" if rule.label is not None else "helper" if rule.clause.head else "constraint"
                for rule in rules
            ],
            "label": pd.Series(labels, dtype=object),
            "fires": fires,
            "coverage": fires / len(sample),
            "precision": np.nan if target.is_numeric else counted.score,
            "rmse": counted.score if target.is_numeric else np.nan,
            "remark": remarks,
        }
    )


def _sets_that_look_like_ranges(knowledge: Knowledge, sample: Sample) -> Iterator[str]:
    columns = Names(knowledge.schema.names)
    for clause in (rule.clause for rule in knowledge.circuit.rules):
        is_psyke = clause.head and clause.head.parts[1:]
        for goal in () if is_psyke else walk(clause.body):
            match goal:
                case Operation("in", (name, Operation("list", (Number(low), Number(high))))):
                    cells = sample.values[:, columns.matches(name)]
                    if len(np.unique(cells[(cells > low) & (cells < high)])) > 3:
                        yield (
                            f"On line {clause.line}, '{goal}' holds for those two values alone. "
                            f"For the range, write between({low:g}, {high:g}, {name})."
                        )


def _advice(knowledge: Knowledge, sample: Sample, conflicts: int) -> Iterator[str]:
    circuit, names = knowledge.circuit, knowledge.target.names
    if conflicts:
        always = [rule.clause.line for rule in circuit.class_rules if rule.holds == TRUE]
        cause = f"The rule on line {always[0]} holds on every row, so rules" if always else "Rules"
        yield (
            f"{cause} that disagree fire together on {conflicts:,} rows. If the first rule that "
            "fires should win, add ':- ordered.' to the file, or pass --ordered."
        )
    yield from _sets_that_look_like_ranges(knowledge, sample)
    if free := [name for label, name in enumerate(names) if label not in circuit.classes]:
        yield f"No rule concludes {listed(free)}: networks learn that from the data."
    try:
        knowledge.constraints.limits(sample.values)
    except InstilError as dead_end:
        yield str(dead_end)
