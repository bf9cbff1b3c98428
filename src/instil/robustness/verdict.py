"""What the scores allow one to say, in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from instil.robustness.inference import SIGNIFICANCE
from instil.robustness.metrics import Metric
from instil.robustness.runs import AGAINST, BASELINE, CLEAN
from instil.robustness.wording import Numbers, joined, metric_words, percent
from instil.robustness.wrong_rules import WrongRules

Row = Any
"""A row of the scores, as `itertuples` gives it."""

_FEW_REPEATS = 5


class Outcome(StrEnum):
    """How a method stands to its baseline under one degradation."""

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
    """Which methods are shown to differ from the baseline."""
    best: str
    """Which method has the best mean, whether or not its lead is shown to be real."""
    details: dict[str, str]
    """The figures behind these, per degradation."""


@dataclass(frozen=True)
class Verdict:
    conclusions: tuple[Conclusion, ...]
    caveats: tuple[str, ...]

    def __str__(self) -> str:
        paragraphs = []
        for conclusion in self.conclusions:
            lead = f"{conclusion.dataset}: " if len(self.conclusions) > 1 else ""
            details = [f"- {name}: {text}" for name, text in conclusion.details.items()]
            paragraphs.append([f"{lead}{conclusion.headline} {conclusion.best}", *details])
        return "\n\n".join("\n".join(lines) for lines in (*paragraphs, self.caveats) if lines)


def verdict(
    runs: pd.DataFrame, scores: pd.DataFrame, metric: Metric, test_to_train: float
) -> Verdict:
    """Call a method better or worse only where the corrected test of `difference` allows it."""
    conclusions = (
        _conclude(dataset, rows, metric) for dataset, rows in scores.groupby("dataset", sort=False)
    )
    return Verdict(tuple(conclusions), (*_breaches(runs), *_caveats(runs, metric, test_to_train)))


def _conclude(dataset: str, scores: pd.DataFrame, metric: Metric) -> Conclusion:
    rows, numbers = list(scores.itertuples()), Numbers.for_metric(scores)
    groups = _grouped(rows, "degradation")
    leaders = [row for group in groups.values() for row in _leaders(group, metric)]
    claims = [f"{joined(methods)} {where}" for methods, where in _where(leaders, len(groups))]
    best = f"Best mean {metric_words(metric)}: {'; '.join(claims) or 'none, since runs failed'}."
    details = {name: " ".join(_details(group, metric, numbers)) for name, group in groups.items()}
    return Conclusion(dataset, " ".join(_headline(rows, metric, len(groups))), best, details)


def _headline(rows: Sequence[Row], metric: Metric, degradations: int) -> Iterator[str]:
    if all(row.method == BASELINE for row in rows):
        yield f"Only {BASELINE} was run, so there is no method to compare it with."
        return
    twinned = _grouped([row for row in rows if row.baseline != BASELINE], "method")
    for method, its_rows in twinned.items():
        yield from _against_twin(method, its_rows, metric, degradations)
    rows, other = [row for row in rows if row.baseline == BASELINE], "other " * bool(twinned)
    better, worse = (_having(outcome, rows, metric) for outcome in (Outcome.BETTER, Outcome.WORSE))
    if not better and not worse:
        yield f"The evidence is too thin to call any {other}method better or worse than {BASELINE}."
    elif not better:
        yield f"No {other}method is shown to beat {BASELINE}."
    for methods, where in _where(better, degradations):
        yield f"{joined(methods)} {'beat' if len(methods) > 1 else 'beats'} {BASELINE} {where}."
    for methods, where in _where(worse, degradations):
        verb = "do" if len(methods) > 1 else "does"
        yield f"{joined(methods)} {verb} worse than {BASELINE} {where}."


def _against_twin(
    method: str, rows: Sequence[Row], metric: Metric, degradations: int
) -> Iterator[str]:
    better, worse = (_having(outcome, rows, metric) for outcome in (Outcome.BETTER, Outcome.WORSE))
    if not better and not worse:
        yield f"The evidence is too thin to say whether the rules help {method}."
    for verb, found in (("help", better), ("harm", worse)):
        for _, where in _where(found, degradations):
            yield f"The rules {verb} {method} {where}."


def _details(rows: Sequence[Row], metric: Metric, numbers: Numbers) -> Iterator[str]:
    def with_differences(found: Sequence[Row]) -> str:
        return joined(
            f"{row.method} ({numbers.value(row.difference, '+')}, 95% interval "
            f"{numbers.interval(row.difference_low, row.difference_high, '+')})"
            for row in found
        )

    leaders = _leaders(rows, metric)
    if shown := leaders + [r for r in _having(Outcome.BASELINE, rows, metric) if r not in leaders]:
        means = joined(f"{numbers.value(row.mean)} for {row.method}" for row in shown)
        yield f"Mean {metric_words(metric)} is {means}."
    for baseline, compared in _grouped(rows, "baseline").items():
        if better := _having(Outcome.BETTER, compared, metric):
            yield f"Better than {baseline}: {with_differences(better)}."
        if worse := _having(Outcome.WORSE, compared, metric):
            yield f"Worse than {baseline}: {with_differences(worse)}."
        if unclear := _having(Outcome.UNCLEAR, compared, metric):
            methods = joined((row.method for row in unclear), "or")
            yield f"The evidence is too thin to tell {methods} from {baseline}."
    if failed := _having(Outcome.FAILED, rows, metric):
        yield f"No repeat of {joined((row.method for row in failed), 'or')} ran without failure."


def _breaches(runs: pd.DataFrame) -> Iterator[str]:
    if AGAINST not in runs:
        return
    # A method that was given a reversed direction is not to blame for following it.
    runs = runs[runs["degradation"] != WrongRules.name]
    shares = pd.to_numeric(runs[AGAINST], errors="coerce")
    means = shares.groupby(runs["method"], sort=False).mean()
    if broken := [f"{percent(share)} for {name}" for name, share in means.items() if share > 0]:
        yield (
            "The share of test rows on which a prediction steps against a stated direction is "
            f"{joined(broken)}."
        )
    if kept := [name for name, share in means.items() if share == 0]:
        yield f"No step against a stated direction was found for {joined(kept, 'or')}."


def _caveats(runs: pd.DataFrame, metric: Metric, test_to_train: float) -> Iterator[str]:
    failures = runs["method"][runs[metric.name].isna()].value_counts(sort=False)
    if failures.any():
        counts = joined(f"{count} of {method}" for method, count in failures.items() if count)
        yield (
            f"{failures.sum()} of {len(runs)} runs failed ({counts}). A repeat with a failed run "
            "is left out of that method's scores, which may flatter the method."
        )
    repeats = runs.groupby("dataset")["repeat"].nunique().min()
    if repeats == 1:
        yield f"One repeat gives no interval and no test. Run {_FEW_REPEATS} or more."
    elif repeats < _FEW_REPEATS:
        yield f"With {repeats} repeats only a large difference can show. Run more to see others."
    if test_to_train == 0:
        yield (
            "The repeats are scored as sharing one fixed split, so the intervals cover only the "
            "randomness of training. Other test rows might rank the methods differently."
        )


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
    """The methods that share the same degradations, and those in words; the most first."""
    sharing: dict[tuple[str, ...], list[str]] = {}
    for method in dict.fromkeys(row.method for row in rows):
        names = tuple(row.degradation for row in rows if row.method == method)
        sharing.setdefault(names, []).append(method)
    for names in sorted(sharing, key=len, reverse=True):
        if names == (CLEAN,):
            yield sharing[names], "on clean data"
        elif len(names) == degradations > 2:
            yield sharing[names], "under every degradation"
        else:
            yield sharing[names], f"under {joined(names)}"
