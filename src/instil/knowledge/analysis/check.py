"""How rules do on a table, with no training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.errors import InstilError, listed
from instil.knowledge.analysis.display import check_html
from instil.knowledge.analysis.shares import Estimate, lift, share
from instil.knowledge.analysis.subsumption import subsumed
from instil.knowledge.analysis.tally import Tally, tally
from instil.knowledge.analysis.trends import CONTRADICTED, trends
from instil.knowledge.analysis.wording import as_written
from instil.knowledge.circuit.graph import TRUE
from instil.knowledge.compiler.names import Names
from instil.knowledge.knowledge import Knowledge
from instil.language.source import Source
from instil.language.syntax import Number, Operation, walk


@dataclass(frozen=True, eq=False)
class Check:
    rows: int
    uncovered: int
    """Rows on which no rule fires."""
    conflicts: int
    """Rows on which rules of several classes, or with different values, fire. A rule with a
    stated risk gives no verdict, so it counts neither here nor in `correct`."""
    correct: int | None
    """Rows whose label is the class of the first rule that fires."""
    accuracy: float | None
    """The rules' accuracy without constraints. Uncovered rows get the commonest label."""
    rmse: float | None
    """The same in regression, where an uncovered row gets the mean."""
    r2: float | None
    rules: pd.DataFrame
    """A row for each clause."""
    fired: dict[str, dict[str, int]]
    """For each class, the rows on which it fires, counted by their true label."""
    advice: tuple[str, ...]
    labelled: int
    """Rows that have a label. With none, there is no score."""
    classes: tuple[str, ...]
    base_rates: dict[str, float]
    """Each class's share of the labelled rows."""
    baseline: float | None
    """The accuracy of always guessing the commonest class, or the RMSE of the mean."""
    directions: pd.DataFrame
    """A row for each stated direction."""

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in (("rules", self.rules), ("directions", self.directions))
        }
        return vars(self) | tables | {"advice": list(self.advice), "classes": list(self.classes)}

    def _repr_html_(self) -> str:
        return check_html(self)


def check(knowledge: Knowledge, sample: Sample, source: Source) -> Check:
    target, labelled, labels = knowledge.target, sample.labelled, sample.labels
    counted, known = tally(knowledge, sample), int(labelled.sum())
    correct = accuracy = rmse = r2 = baseline = None
    base_rates: dict[str, float] = {}
    if known:
        concluded = target.decide(knowledge.conclude(sample.values))
        if target.is_numeric:
            rmse = float(np.sqrt(target.errors(concluded, labels)[labelled].mean()))
            r2 = float(1 - (rmse / knowledge.calibration.target[1]) ** 2)
            baseline = float(labels[labelled].std())
        else:
            correct = int((counted.verdicts == labels).sum())
            accuracy = float((concluded == labels).sum() / known)
            base_rates = dict(zip(target.names, (knowledge.counts / known).tolist(), strict=True))
            baseline = max(base_rates.values())
    fired, firing = {}, knowledge.exact.fires(sample.values, knowledge.class_literals)
    for name, rows in zip(target.names, firing.T, strict=True):
        by_label = np.bincount(labels[rows & labelled], minlength=target.outputs)
        fired[name] = dict(zip(target.names, by_label.tolist(), strict=True))
    directions = trends(knowledge, sample)
    return Check(
        rows=len(sample),
        uncovered=int((~counted.covered).sum()),
        conflicts=counted.conflicts,
        correct=correct,
        accuracy=accuracy,
        rmse=rmse,
        r2=r2,
        rules=_rule_table(knowledge, sample, counted, source),
        fired=fired,
        advice=(*_advice(knowledge, sample, counted.conflicts), *_contradictions(directions)),
        labelled=known,
        classes=target.names,
        base_rates=base_rates,
        baseline=baseline,
        directions=directions,
    )


def _rule_table(
    knowledge: Knowledge, sample: Sample, counted: Tally, source: Source
) -> pd.DataFrame:
    rules, target = knowledge.circuit.rules, knowledge.target
    remarks = [
        "" if count else "dead: earlier rules take its rows" if matched else "dead: never fires"
        for count, matched in zip(counted.fires, counted.matches, strict=True)
    ]
    for place, wider in ({} if target.is_numeric else subsumed(knowledge, sample)).items():
        remarks[place] = "; ".join(filter(None, [remarks[place], f"subsumed by line {wider}"]))
    fires = counted.fires.copy()
    places = [place for place, rule in enumerate(rules) if rule.clause.head is None]
    for place, breach in zip(places, _breaches(knowledge, sample, counted), strict=True):
        fires[place], remarks[place] = breach
    labels: list[str | None] = [None] * len(rules)
    shares, lifts = [Estimate()] * len(rules), [Estimate()] * len(rules)
    for place, rule in enumerate(rules):
        if rule.label is None or target.is_numeric:
            continue
        labels[place], rows = target.names[rule.label], int(counted.scored[place])
        hits = round(counted.score[place] * rows) if rows else 0
        shares[place] = seen = share(hits, rows)
        lifts[place] = lift(hits, rows, knowledge.counts[rule.label], knowledge.counts.sum())
        if rule.risk is not None and rows and not seen.low <= rule.risk <= seen.high:
            side = "higher" if seen.value > rule.risk else "lower"
            remarks[place] = f"the data shows a {side} risk than stated"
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
            "written": list(as_written([rule.clause for rule in rules], source)),
            "risk": np.array([rule.risk for rule in rules], dtype=float),
            "precision_low": [each.low for each in shares],
            "precision_high": [each.high for each in shares],
            "lift": [each.value for each in lifts],
            "lift_low": [each.low for each in lifts],
            "lift_high": [each.high for each in lifts],
        }
    )


def _breaches(knowledge: Knowledge, sample: Sample, counted: Tally) -> Iterator[tuple[int, str]]:
    """Count the labels that each constraint forbids or, with no labels, the rules' verdicts."""
    rows, answers = sample.labelled, sample.labels
    some, none = "forbids the labels of these rows", "forbids no label"
    if not rows.any():
        rows, answers = ~np.isnan(counted.verdicts), counted.verdicts
        some, none = "overrules the rules on these rows", "overrules no rule"
    answers = answers[rows].astype(sample.labels.dtype)
    for count in knowledge.constraints.broken(sample.values[rows], answers).sum(axis=1):
        yield count, some if count else none


def _contradictions(directions: pd.DataFrame) -> Iterator[str]:
    for row in directions[directions["finding"] == CONTRADICTED].itertuples():
        yield (
            f"Adjusted for the other columns, the data contradicts the direction on line "
            f"{row.line}. A model will follow it all the same, so check it and the column's coding."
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
        always = [r.clause.line for r in circuit.class_rules if r.holds == TRUE and r.risk is None]
        cause = f"The rule on line {always[0]} holds on every row, so rules" if always else "Rules"
        yield (
            f"{cause} that disagree fire together on {conflicts:,} rows. If the first rule that "
            "fires should win, add ':- ordered.' to the file, or pass --ordered."
        )
    yield from _sets_that_look_like_ranges(knowledge, sample)
    free = [name for label, name in enumerate(names) if label not in circuit.classes]
    if free and sample.labelled.any():
        yield f"No rule concludes {listed(free)}: a model learns that from the data."
    if len(names) == 1:
        return  # With no labels, the class that a constraint leaves may have no name yet.
    try:
        knowledge.constraints.limits(sample.values)
    except InstilError as dead_end:
        yield str(dead_end)
