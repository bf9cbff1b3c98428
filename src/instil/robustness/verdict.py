"""The verdict: the conclusions that a study's scores support, in plain words."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from instil.robustness.degradations import Drop
from instil.robustness.inference import SIGNIFICANCE
from instil.robustness.metrics import Metric
from instil.robustness.plain_words import (
    INJECTORS,
    capitalised,
    condition_words,
    introductions,
    method_words,
)
from instil.robustness.runs import AGAINST, BASELINE
from instil.robustness.wording import Numbers, joined, metric_words, percent
from instil.robustness.worth_words import rows_sentence, rule_sentences
from instil.robustness.wrong_rules import WrongRules

Row = Any
"""A row of the scores, as `itertuples` gives it."""

_FEW_REPEATS = 5
_PLAIN = method_words(BASELINE)


class Outcome(StrEnum):
    """How a method compares with its baseline under one degradation."""

    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"
    FAILED = "failed"
    BASELINE = "baseline"

    @classmethod
    def of(cls, row: Row, metric: Metric) -> "Outcome":
        if math.isnan(row.mean):
            return cls.FAILED
        if row.method == BASELINE:
            return cls.BASELINE
        if row.p_value < SIGNIFICANCE:
            return cls.BETTER if metric.sign * row.difference > 0 else cls.WORSE
        return cls.UNCLEAR


@dataclass(frozen=True)
class Conclusion:
    """The verdict on one dataset."""

    dataset: str
    headline: str
    """Whether the rules help, and how many rows they are worth."""
    paragraphs: tuple[str, ...]
    """Which rules to keep; then how the other methods fare, and which has the best mean."""
    details: dict[str, str]
    """For each degradation, a heading and the numbers behind the conclusion."""


@dataclass(frozen=True)
class Verdict:
    conclusions: tuple[Conclusion, ...]
    caveats: tuple[str, ...]

    def __str__(self) -> str:
        paragraphs = []
        for conclusion in self.conclusions:
            lead = f"{conclusion.dataset}: " if len(self.conclusions) > 1 else ""
            details = [f"- {name}: {text}" for name, text in conclusion.details.items()]
            paragraphs.append([f"{lead}{conclusion.headline}", *conclusion.paragraphs, *details])
        return "\n\n".join("\n".join(lines) for lines in (*paragraphs, self.caveats) if lines)


def verdict(
    runs: pd.DataFrame,
    scores: pd.DataFrame,
    metric: Metric,
    test_to_train: float,
    rows_worth: pd.DataFrame | None = None,
    rule_worth: pd.DataFrame | None = None,
) -> Verdict:
    """Call a method better or worse only where the corrected test of `difference` allows it."""
    conclusions = (
        _conclude(dataset, rows, metric, rows_worth, rule_worth)
        for dataset, rows in scores.groupby("dataset", sort=False)
    )
    key = " ".join(introductions(set(scores["method"])))
    caveats = key, *_breaches(runs), *_caveats(runs, metric, test_to_train)
    return Verdict(tuple(conclusions), tuple(filter(None, caveats)))


def _conclude(
    dataset: str,
    scores: pd.DataFrame,
    metric: Metric,
    rows_worth: pd.DataFrame | None,
    rule_worth: pd.DataFrame | None,
) -> Conclusion:
    rows, numbers = list(scores.itertuples()), Numbers.for_metric(scores)
    groups = _grouped(rows, "degradation")
    ruled = [row for row in rows if row.baseline != BASELINE]
    ruled += [row for row in rows if row.baseline == BASELINE and row.method in INJECTORS]
    others = [row for row in rows if row.method not in {BASELINE, *(r.method for r in ruled)}]
    on_rules = [*_on_rules(ruled, metric, len(groups)), *_worth(dataset, ruled, metric, rows_worth)]
    on_others = list(_on_others(others, metric, len(groups)))
    headline = on_rules or on_others or [f"Only {_PLAIN} was run, so there is nothing to compare."]
    # A method that is unclear everywhere is mentioned once, and not under each degradation.
    unclear = {
        method
        for method, its in _grouped(rows, "method").items()
        if _having(Outcome.UNCLEAR, its, metric) == its
    }
    on_unclear = _on_unclear(others, unclear, metric)
    paragraphs = (
        "" if rule_worth is None else " ".join(rule_sentences(rule_worth)),
        " ".join([*(on_others if on_rules else ()), *on_unclear, *_best(groups, metric)]),
    )
    details = {
        capitalised(condition_words(name)): " ".join(_details(group, metric, numbers, unclear))
        for name, group in groups.items()
    }
    return Conclusion(dataset, " ".join(headline), tuple(filter(None, paragraphs)), details)


def _on_rules(rows: Sequence[Row], metric: Metric, degradations: int) -> Iterator[str]:
    """Sentences on whether the rules help, for methods whose baseline differs only in the rules."""
    better, worse = (_having(outcome, rows, metric) for outcome in (Outcome.BETTER, Outcome.WORSE))
    for verb, found in (("help", better), ("harm", worse)):
        for methods, where in _where(found, degradations):
            yield f"The rules {verb} {_named(methods)} {where}."
    decided = {row.method for row in better + worse}
    if rest := [method for method in _grouped(rows, "method") if method not in decided]:
        yield f"The evidence is too thin to say whether the rules help {_named(rest, 'or')}."


def _worth(
    dataset: str, rows: Sequence[Row], metric: Metric, table: pd.DataFrame | None
) -> Iterator[str]:
    if table is None:
        return
    scarce = {row.method: Outcome.of(row, metric) for row in rows if row.degradation == Drop.name}
    for method, its in table[table["dataset"] == dataset].groupby("method", sort=False):
        yield rows_sentence(its, scarce[method] is Outcome.BETTER, scarce[method] is Outcome.WORSE)


def _on_others(rows: Sequence[Row], metric: Metric, degradations: int) -> Iterator[str]:
    better, worse = (_having(outcome, rows, metric) for outcome in (Outcome.BETTER, Outcome.WORSE))
    if rows and not better and not worse:
        # No method is named here, so that a name in the headline always means a finding.
        yield f"The evidence is too thin to call any other model better or worse than {_PLAIN}."
    for word, found in (("better", better), ("worse", worse)):
        for methods, where in _where(found, degradations):
            verb = "do" if len(methods) > 1 else "does"
            yield capitalised(f"{where}, {_named(methods)} {verb} {word} than {_PLAIN}.")


def _on_unclear(rows: Sequence[Row], unclear: Collection[str], metric: Metric) -> Iterator[str]:
    """Name the methods that are unclear everywhere, unless `_on_others` has covered them all."""
    has_findings = any(Outcome.of(row, metric) in (Outcome.BETTER, Outcome.WORSE) for row in rows)
    if has_findings and (methods := [each for each in _grouped(rows, "method") if each in unclear]):
        yield _too_thin(methods, _PLAIN)


def _too_thin(methods: Iterable[str], baseline: str) -> str:
    return f"The evidence is too thin to tell {_named(methods, 'or')} apart from {baseline}."


def _best(groups: dict[str, list[Row]], metric: Metric) -> Iterator[str]:
    leaders = [row for group in groups.values() for row in _leaders(group, metric)]
    if not leaders:
        yield f"No model has an average {metric_words(metric)}, since runs failed."
    for methods, where in _where(leaders, len(groups)):
        verb = "share" if len(methods) > 1 else "has"
        yield capitalised(
            f"{where}, {_named(methods)} {verb} the best average {metric_words(metric)}."
        )


def _details(
    rows: Sequence[Row], metric: Metric, numbers: Numbers, always_unclear: Collection[str]
) -> Iterator[str]:
    def with_differences(found: Sequence[Row]) -> str:
        return joined(
            f"{method_words(row.method)} (difference {numbers.value(row.difference, '+')}, "
            f"95% interval {numbers.interval(row.difference_low, row.difference_high, '+')})"
            for row in found
        )

    leaders = _leaders(rows, metric)
    if shown := leaders + [r for r in _having(Outcome.BASELINE, rows, metric) if r not in leaders]:
        means = joined(f"{numbers.value(row.mean)} for {method_words(row.method)}" for row in shown)
        yield f"The average {metric_words(metric)} is {means}."
    for name, compared in _grouped(rows, "baseline").items():
        baseline = method_words(name)
        for outcome in (Outcome.BETTER, Outcome.WORSE):
            if found := _having(outcome, compared, metric):
                verb = "do" if len(found) > 1 else "does"
                yield capitalised(f"{with_differences(found)} {verb} {outcome} than {baseline}.")
        unclear = _having(Outcome.UNCLEAR, compared, metric)
        if methods := [row.method for row in unclear if row.method not in always_unclear]:
            yield _too_thin(methods, baseline)
    if failed := _having(Outcome.FAILED, rows, metric):
        yield f"No repeat of {_named((row.method for row in failed), 'or')} ran without failure."


def _breaches(runs: pd.DataFrame) -> Iterator[str]:
    if AGAINST not in runs:
        return
    # A method that was given a reversed direction is not to blame for following it.
    runs = runs[runs["degradation"] != WrongRules.name]
    shares = pd.to_numeric(runs[AGAINST], errors="coerce")
    means = shares.groupby(runs["method"], sort=False).mean()
    if broken := [f"{percent(s)} for {method_words(name)}" for name, s in means.items() if s > 0]:
        yield (
            "The share of test rows on which a model breaks a stated direction is "
            f"{joined(broken)}. On such a row, changing a column can move the prediction the "
            "wrong way."
        )
    if kept := [name for name, share in means.items() if share == 0]:
        yield f"No stated direction was broken on the test rows by {_named(kept, 'or')}."


def _caveats(runs: pd.DataFrame, metric: Metric, test_to_train: float) -> Iterator[str]:
    failures = runs["method"][runs[metric.name].isna()].value_counts(sort=False)
    if failures.any():
        counts = joined(f"{n} of {method_words(method)}" for method, n in failures.items() if n)
        yield (
            f"{failures.sum()} of {len(runs)} runs failed ({counts}). A repeat with a failed run "
            "is left out of that method's scores, which may flatter the method."
        )
    repeats = runs.groupby("dataset")["repeat"].nunique().min()
    if repeats == 1:
        yield f"One repeat gives no interval and no test. Run {_FEW_REPEATS} or more."
    elif repeats < _FEW_REPEATS:
        yield (
            f"With {repeats} repeats only a large difference can be detected. Run more repeats to "
            "detect smaller ones."
        )
    if test_to_train == 0:
        yield (
            "The repeats are scored as sharing one fixed split, so the intervals cover only the "
            "randomness of training. Other test rows might rank the methods differently."
        )


def _named(methods: Iterable[str], last: str = "and") -> str:
    return joined(map(method_words, methods), last)


def _having(outcome: Outcome, rows: Sequence[Row], metric: Metric) -> list[Row]:
    return [row for row in rows if Outcome.of(row, metric) is outcome]


def _leaders(rows: Sequence[Row], metric: Metric) -> list[Row]:
    scored = [row for row in rows if not math.isnan(row.mean)]
    top = max((metric.sign * row.mean for row in scored), default=math.nan)
    return [row for row in scored if math.isclose(metric.sign * row.mean, top)]


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


def _where(rows: Sequence[Row], degradations: int) -> Iterator[tuple[list[str], str]]:
    """Group the methods by their degradations, and yield each group with those in words.

    The group with the most degradations comes first.
    """
    sharing: dict[tuple[str, ...], list[str]] = {}
    for method in dict.fromkeys(row.method for row in rows):
        names = tuple(row.degradation for row in rows if row.method == method)
        sharing.setdefault(names, []).append(method)
    for names in sorted(sharing, key=len, reverse=True):
        if len(names) == degradations > 2:
            yield sharing[names], "in every condition that was tried"
        else:
            yield sharing[names], joined(map(condition_words, names))
