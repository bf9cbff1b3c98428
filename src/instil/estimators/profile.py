"""A summary of some rows and of a model's answers to them, which holds no row's own cell."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from instil.data.parting import Parting
from instil.data.sample import Sample
from instil.data.schema import UNSEEN, Column, Kind
from instil.estimators.measures import Clustering, Key, Mean
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.privacy import MOST_SHARED, SEVERAL
from instil.methods.predictor import Predictor

_MOST_MARKS = 20
_MOST_ANSWERED = 5000
"""The most training rows on which the rules and the model are run, to keep fitting fast."""


type Found = Iterator[tuple[Key, Mean]]


@dataclass(frozen=True, repr=False)
class Profile:
    rows: int
    marks: dict[str, list[float]]
    """For each numeric column, rounded and evenly spaced quantiles."""
    means: dict[Key, Mean]
    clustering: Clustering

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        sample: Sample,
        held_out: np.ndarray | None,
        parting: Parting,
    ) -> "Profile":
        """Summarise the training rows. `held_out` has each row's output from a fit without it."""
        knowledge, values = predictor.knowledge, sample.values
        marks = {
            column.name: _marks(values[:, at])
            for at, column in watched(knowledge)
            if column.kind is not Kind.CATEGORY
        }
        means = dict(of_cells(knowledge, values, marks))
        for at, column in watched(knowledge):
            if Key("new categories", column.name) in means:
                _pool_rare(means, column, values[:, at], parting.subjects)
        some = values[sample.own_order()[:: math.ceil(len(sample) / _MOST_ANSWERED)]]
        means |= of_rules(knowledge, some)
        means |= of_answers(knowledge, answers(predictor, some))
        means |= of_labels(knowledge, sample.labels[sample.labelled])
        if held_out is not None:
            expected = _final(knowledge, held_out, values)
            scored = sample.labelled & ~np.isnan(expected).any(axis=1)
            means |= of_errors(knowledge, expected[scored], sample.labels[scored])
        return cls(len(sample), marks, means, Clustering.of(sample, parting))

    def recorded(self) -> dict[str, Any]:
        return vars(self) | {"means": list(self.means.items())}

    @classmethod
    def restored(cls, record: Mapping[str, Any]) -> "Profile":
        means = {Key(*key): Mean(*mean) for key, mean in record["means"]}
        return cls(record["rows"], record["marks"], means, Clustering(*record["clustering"]))

    def __repr__(self) -> str:
        return f"<Profile of {self.rows:,} rows>"


def watched(knowledge: Knowledge) -> Iterator[tuple[int, Column]]:
    for at, column in enumerate(knowledge.schema.columns):
        if column.is_read and not (column.is_concept or column.test):
            yield at, column


def of_cells(knowledge: Knowledge, values: np.ndarray, marks: Mapping[str, list[float]]) -> Found:
    encoder = knowledge.encoder
    limits = zip(encoder.lowest, encoder.highest, strict=True)
    ranges = dict(zip(encoder.numeric.tolist(), limits, strict=True))
    for at, column in watched(knowledge):
        name, is_missing = column.name, np.isnan(values[:, at])
        yield Key("missing", name), _mean(is_missing)
        if not len(cells := values[~is_missing, at]):
            continue
        if column.kind is Kind.CATEGORY:
            yield Key("new categories", name), _mean(cells == UNSEEN)
            counts = np.bincount(cells[cells >= 0].astype(int), minlength=len(column.categories))
            for code in np.flatnonzero(~column.withheld):
                share = Mean(int(counts[code]) / len(cells), len(cells))
                yield Key("category", name, column.categories[code]), share
            continue
        for mark in dict.fromkeys(marks[name]):
            yield Key("at most", name, mark), _mean(cells <= mark)
        if marks[name]:
            # A value that most rows share may be every mark, and the cells may fall below it.
            yield Key("below", name, marks[name][0]), _mean(cells < marks[name][0])
        if at in ranges:
            yield Key("far cells", name), _mean((cells < ranges[at][0]) | (cells > ranges[at][1]))


def of_rules(knowledge: Knowledge, values: np.ndarray) -> Found:
    rules, constraints = knowledge.circuit.class_rules, knowledge.constraints
    stated = [rule.clause for rule in rules], [each.clause for each in constraints.each]
    for measure, clauses, fires in (
        ("rule fires", stated[0], knowledge.firing(values).T),
        ("constraint applies", stated[1], constraints.applying(values)),
    ):
        for place, (clause, rows) in enumerate(zip(clauses, fires, strict=True)):
            yield Key(measure, f"line {clause.line}", place), _mean(rows)


def answers(predictor: Predictor, values: np.ndarray) -> np.ndarray:
    return _final(predictor.knowledge, predictor.free_outputs(values), values)


def _final(knowledge: Knowledge, free: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return probabilities or numbers after constraints, or NaN where those allow nothing."""
    final, possible = np.full(free.shape, np.nan), knowledge.constraints.allow_something(values)
    if possible.any():
        final[possible] = knowledge.constraints.enforce(free[possible], values[possible])
    return final if knowledge.target.is_numeric else softmax(final, axis=1)


def of_answers(knowledge: Knowledge, answers: np.ndarray) -> Found:
    if not len(answers := answers[np.isfinite(answers).all(axis=1)]):
        return
    if knowledge.target.is_numeric:
        # Answers to training rows may vary less than those to new ones, so the labels count too.
        spread = max(float(answers.std()), knowledge.label_scale[1])
        yield Key("mean prediction"), _mean(answers, spread)
    for code, name in enumerate(knowledge.target.names):
        yield Key("mean probability", "", name), _mean(answers[:, code])


def of_labels(knowledge: Knowledge, labels: np.ndarray) -> Found:
    if knowledge.target.is_numeric:
        yield Key("mean label"), _mean(labels, float(labels.std()))
    for code, name in enumerate(knowledge.target.names):
        yield Key("label share", "", name), _mean(labels == code)


def of_errors(
    knowledge: Knowledge, answers: np.ndarray, labels: np.ndarray, usual: float | None = None
) -> Found:
    """Yield error measures. An error is large above `usual`, by default these rows' RMSE."""
    if not len(labels):
        return
    if knowledge.target.is_numeric:
        errors = np.abs(answers[:, 0] - labels)
        rmse = _rounded(np.sqrt(np.mean(errors**2)))
        yield Key("RMSE"), Mean(rmse, len(labels))
        # Ignore the rounding errors of an exact model.
        least = max(rmse if usual is None else usual, 1e-6 * knowledge.label_scale[1])
        yield Key("large errors"), _mean(errors > least)
        return
    is_label = labels[:, None] == np.arange(answers.shape[1])
    yield Key("accuracy"), _mean(answers.argmax(axis=1) == labels)
    yield Key("Brier score"), _mean(((answers - is_label) ** 2).sum(axis=1) / 2)


def _mean(values: np.ndarray, spread: float | None = None) -> Mean:
    return Mean(_rounded(values.mean()), len(values), spread and _rounded(spread))


def _rounded(number: float) -> float:
    """Round a number, so that it does not depend on the order of summation."""
    return float(f"{number:.10g}")


def _marks(cells: np.ndarray) -> list[float]:
    """Return approximate quantiles that reveal no single row.

    Each is a value that several rows share, or their mean, rounded to the scale of their range.
    """
    known, marks = np.sort(cells[~np.isnan(cells)]), []
    count = min(_MOST_MARKS, len(known) // SEVERAL)
    for block in np.array_split(known, count) if count else ():
        skipped = min(len(block) // 4, (len(block) - SEVERAL) // 2)
        middle = block[skipped : len(block) - skipped]
        if width := float(middle[-1] - middle[0]):
            marks.append(round(float(middle.mean()), -math.floor(math.log10(width))))
        else:
            marks.append(float(middle[0]))
    return sorted(marks)


def _pool_rare(
    means: dict[Key, Mean], column: Column, cells: np.ndarray, subjects: np.ndarray | None
) -> None:
    """Drop the counts of rare categories, and estimate the rate of new ones by Good-Turing.

    A fresh row is of an unknown category as often as a training row would be, were it left out
    with its subject.
    """
    counts = np.bincount(cells[cells >= 0].astype(int), minlength=len(column.categories))
    for code in np.flatnonzero(counts < SEVERAL):
        means.pop(Key("category", column.name, column.categories[code]), None)
    if column.withheld.any():
        least = counts[counts > 0].min() if np.count_nonzero(counts) >= MOST_SHARED else 0
        rare = counts <= max(SEVERAL, least + 1)
    else:
        rare = counts == 1
    if subjects is not None:
        holders = np.unique(np.column_stack([cells, subjects])[cells >= 0], axis=0)[:, 0]
        rare |= np.bincount(holders.astype(int), minlength=len(counts)) == 1
    value, rows, _ = means[key := Key("new categories", column.name)]
    means[key] = Mean(min(_rounded(value + counts[rare].sum() / rows), 1.0), rows)
