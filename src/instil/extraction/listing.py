"""Any model's answers, or a table's labels, as a decision list."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import folds
from instil.errors import listed, notify
from instil.extraction.bins import Bins, Feature, Test
from instil.extraction.rule_list import ListRule, RuleList
from instil.extraction.subjects import Evidence
from instil.knowledge.analysis.writer import Writer
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.circuit.graph import FALSE, TRUE, negate, node_of
from instil.language.syntax import Call, Clause, Name, Operation, SyntaxTree

_FOLDS, _VALIDATION_ROWS = 4, 1500
_LABELS_PER_TEST, _VARIANCES_PER_TEST = 1.0, 0.25
_LEAST_SHARE_OF_EVEN = 0.4
"""In a draft, each class has at least this share of the weight that balanced classes would have."""
_COMMONLY_MISSING = 0.01


def decision_list(writer: Writer, evidence: Evidence, budget: int, *, noisy: bool) -> SyntaxTree:
    """Learn a decision list.

    With `noisy`, the answers are labels, and cross-validation prunes it.
    """
    sample, real = evidence
    weights = np.asarray(sample.weights) * (rare_class_weights(sample) if noisy else 1)
    bins, is_numeric = _bins(writer, sample), sample.target.is_numeric
    spread = float(sample.labels.std()) if is_numeric else 0.0
    # In standard deviations, so that no penalty depends on the unit.
    answers = sample.labels / spread if spread else sample.labels
    least_penalty = noisy * (_VARIANCES_PER_TEST if is_numeric else _LABELS_PER_TEST)

    def started(rows: np.ndarray | slice) -> RuleList:
        part = bins.part(rows, bins.features)
        return RuleList(part, answers[rows], weights[rows], real[rows], is_numeric, least_penalty)

    def losses(training: np.ndarray, held: np.ndarray) -> np.ndarray:
        """`[budget, held-out rows]`: the loss of the list that each length would give."""
        found, learner = np.empty((budget, len(held))), started(training)
        held_out_bins = cache(lambda *features: bins.part(held, features))
        for rules in learner.grow(budget, budget):
            given = _answers(held_out_bins(*learner.bins.features), rules, len(held))
            found[len(rules) - 1 :] = sample.target.errors(given, answers[held]) * weights[held]
        return found

    length = budget
    if noisy:
        splits = folds(sample, _interleaved, seed=0)
        length = _shortest_as_good(np.hstack([losses(*split) for split in splits]))
    learner = started(slice(None))
    *_, rules = learner.grow(budget, length)
    clauses = [
        Clause(
            writer.head(
                _rounded(rule.answer * (spread or 1), spread) if is_numeric else rule.answer
            ),
            writer.decompiler.term(_body(writer, learner.bins, rule.tests)),
        )
        for rule in rules
    ]
    if is_numeric:
        clauses[-1] = _computing(clauses[-1])
    return writer.program(clauses, ordered=True)


def _computing(clause: Clause) -> Clause:
    """Write `y(3).` as `y(Y) :- Y is 3.`, so that it is read as a number and not as a class."""
    assert isinstance(clause.head, Call)
    value = Operation("is", (Name("Y"), *clause.head.arguments))
    return Clause(Call(clause.head.name, (Name("Y"),)), value)


def rare_class_weights(sample: Sample) -> np.ndarray:
    """Row weights that favour rare classes, which would otherwise get no rule at all."""
    shares = np.bincount(sample.strata) / len(sample)
    least = _LEAST_SHARE_OF_EVEN / np.count_nonzero(shares)
    return np.maximum(least / shares[sample.strata], 1)


def _interleaved(strata: np.ndarray, _seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Deal the rows into folds in turn. They are already shuffled."""
    fold_of = np.arange(len(strata)) % _FOLDS
    for fold in range(min(_FOLDS, math.ceil(_VALIDATION_ROWS * _FOLDS / len(strata)))):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def _bins(writer: Writer, sample: Sample) -> Bins:
    circuit, schema = writer.circuit, sample.schema
    read = {*circuit.columns, *(i for i, c in enumerate(schema.columns) if c.is_input)}
    columns = sorted(read - set(circuit.concepts))
    if clashing := [schema.names[i] for i in columns if schema.names[i] in sample.target.names]:
        notify(f"A rule cannot tell the column {listed(clashing)} from the class. Rename it.")
    helpers = [
        literal
        for literal in writer.helpers
        if set(circuit.concepts).isdisjoint(circuit.columns_under([node_of(literal)]))
    ]
    exact = ExactReading(circuit)
    truths = np.hstack([exact.truths_of(each, helpers) for _, each in exact.blocks(sample.values)])
    usable = [position for position in columns if schema.names[position] not in clashing]
    return Bins.of(sample, usable, dict(zip(helpers, truths, strict=True)))


def _answers(bins: Bins, rules: Sequence[ListRule], rows: int) -> np.ndarray:
    answers = np.full(rows, rules[-1].answer)
    for rule in reversed(rules[:-1]):
        answers[np.all([bins.passing(test) for test in rule.tests], axis=0)] = rule.answer
    return answers


def _shortest_as_good(losses: np.ndarray) -> int:
    """The shortest length of list whose loss is within half a standard error of the best."""
    gaps = losses - losses[losses.mean(axis=1).argmin()]
    return 1 + int(np.argmax(gaps.mean(axis=1) <= gaps.std(axis=1) / gaps.shape[1] ** 0.5 / 2))


def _rounded(number: float, spread: float) -> float:
    return round(number, 1 - math.floor(math.log10(spread))) + 0.0 if spread else number


def _body(writer: Writer, bins: Bins, tests: Sequence[Test]) -> int:
    """Build a rule's body, with explicit tests for missing cells where they matter.

    Otherwise a missing cell would leave the rule unknown, and block all the rules after it.
    """
    builder, literals = writer.builder, []
    missing = [bins.codes[test.feature] == 0 for test in tests]
    undecided = np.all([bins.passing(t) | gaps for t, gaps in zip(tests, missing, strict=True)], 0)
    for test, gaps in zip(tests, missing, strict=True):
        feature = bins.features[test.feature]
        cells = (
            builder.indicator(feature.helper or TRUE)
            if feature.column is None
            else builder.column(feature.column)
        )
        known = _on_known_cells(writer, feature, cells, test.passes[1:])
        if known in (TRUE, FALSE) or (gaps & undecided).any() or gaps.mean() > _COMMONLY_MISSING:
            absent = builder.missing(cells)
            known = (
                builder.any_of([known, absent])
                if test.passes[0]
                else builder.all_of([known, negate(absent)])
            )
        literals.append(known)
    return builder.all_of(literals)


def _on_known_cells(writer: Writer, feature: Feature, cells: int, passes: np.ndarray) -> int:
    builder = writer.builder
    if feature.cuts is not None:
        if not len(inside := np.flatnonzero(passes[: len(feature.cuts) + 1])):
            return FALSE
        ends = [(">", inside[0] - 1), ("=<", inside[-1])]
        bounds = [(sign, feature.cuts[end]) for sign, end in ends if 0 <= end < len(feature.cuts)]
        if len(bounds) == 1 and writer.schema.columns[feature.column or 0].binary:
            return builder.member(cells, [0]) ^ (bounds[0][0] == ">")
        return builder.all_of(
            builder.compare(sign, cells, builder.constant(float(cut))) for sign, cut in bounds
        )
    assert feature.categories is not None
    inside, others = passes[: len(feature.categories)], passes[len(feature.categories)]
    if feature.helper is not None:
        if inside[0] == inside[1]:
            return TRUE if inside[0] else FALSE
        return feature.helper ^ bool(inside[0])
    column = writer.schema.columns[feature.column or 0]
    # Where no other category can come, the plainer of two equal sets is named.
    if column.sequence:
        others = inside.all()
    elif (yes := column.codes_meaning(True)) and len(inside) == 2:
        others = not inside[yes[0]] if inside.sum() == 1 else inside[0]
    named = feature.categories[inside != others].tolist()
    return (builder.member(cells, named) if named else FALSE) ^ bool(others)
