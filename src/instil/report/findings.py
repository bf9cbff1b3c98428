"""Everything that a report shows, and its tables as text for the page and the terminal alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from instil.robustness.metrics import Metric
from instil.robustness.runs import BASELINE
from instil.robustness.verdict import Outcome, Row, Verdict, verdict
from instil.robustness.wording import ABSENT, Numbers, percent

_RATIOS = Numbers(3)
_PREFIXES = dict(zip(range(-3, 5), ("n", "µ", "m", "", "k", "M", "G", "T"), strict=True))
_COSTS = {
    "parameters": ("Parameters", "", ""),
    "flops": ("FLOPs", "per prediction", ""),
    "latency": ("Latency", "one row alone", "s"),
    "latency_in_bulk": ("Latency in bulk", "per row", "s"),
    "training_seconds": ("Training time", "per run, with its tuning", "s"),
    "steps": ("Training steps", "on clean rows", ""),
    "joules_per_step": ("Energy", "per training step", "J"),
    "joules_per_prediction": ("Energy", "per prediction", "J"),
    "data_footprint": ("Data footprint", "bytes read in training, adjusted for the score", "B"),
    "rows_to_match": (f"Rows to match {BASELINE}", "", ""),
    "steps_to_match": (f"Steps to match {BASELINE}", "", ""),
}


@dataclass(frozen=True, eq=False)
class Findings:
    runs: pd.DataFrame
    scores: pd.DataFrame
    metric: Metric
    test_to_train: float
    """As given to `score`."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Labels and their text."""
    notes: Sequence[str] = ()
    """Caveats to show beside the verdict."""
    rules: pd.DataFrame | None = None
    """A row per clause, as in `Check.rules`."""
    audit: Mapping[str, Any] | None = None
    """Anchor's audit of the whole table: wrong_share, suspect_rows, suspects and trust."""
    structure: Sequence[Sequence[Any]] = ()
    """The theory's links, as `knowledge.structure` gives them."""
    costs: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    """As `robustness.costs` gives them."""
    calibration: Mapping[str, Any] | None = None
    """Each method's [predicted, observed] `points`, and the `class` that they are of."""
    rows_worth: pd.DataFrame | None = field(default=None, kw_only=True)
    rule_worth: pd.DataFrame | None = field(default=None, kw_only=True)
    """As the functions of these names give them."""

    @cached_property
    def verdict(self) -> Verdict:
        worth = self.rows_worth, self.rule_worth
        return verdict(self.runs, self.scores, self.metric, self.test_to_train, *worth)


@dataclass(frozen=True)
class ScoreRow:
    method: str
    baseline: str
    outcome: Outcome
    clean: str
    mean: str
    robustness: str
    difference: str = ""
    difference_interval: str = ""
    p_value: str = ""
    gain: str = ""
    gain_interval: str = ""


@dataclass(frozen=True)
class RuleRow:
    line: str
    rule: str
    role: str
    fires: str
    coverage: str
    score: str
    """Its precision or, in regression, its RMSE."""
    remark: str


@dataclass(frozen=True)
class CostRow:
    title: str
    detail: str
    cells: dict[str, tuple[str, str]]
    """For each method, its cost and the difference from the baseline's."""


def score_rows(findings: Findings) -> dict[tuple[str, str], list[ScoreRow]]:
    """The rows of each dataset and degradation."""
    tables: dict[tuple[str, str], list[ScoreRow]] = {}
    for dataset, scores in findings.scores.groupby("dataset", sort=False):
        numbers = Numbers.for_metric(scores)
        for row in scores.itertuples():
            written = ScoreRow(
                row.method,
                row.baseline,
                Outcome.of(row, findings.metric),
                numbers.value(row.clean),
                numbers.value(row.mean),
                ABSENT if math.isnan(row.robustness) else f"{row.robustness:#.4g}".rstrip("."),
                **({} if row.method == BASELINE else _comparison(row, numbers)),
            )
            tables.setdefault((dataset, row.degradation), []).append(written)
    return tables


def rule_rows(rules: pd.DataFrame) -> list[RuleRow]:
    return [
        RuleRow(
            str(row.line),
            getattr(row, "written", row.rule),  # The folders of earlier versions lack it.
            row.kind if pd.isna(row.label) else f"class {row.label}",
            f"{row.fires:,}",
            percent(row.coverage),
            percent(row.precision) if pd.isna(row.rmse) else f"{row.rmse:.3g}",
            row.remark,
        )
        for row in rules.itertuples()
    ]


def score_heading(rules: pd.DataFrame) -> str:
    return "RMSE" if rules["rmse"].notna().any() else "Precision"


def _comparison(row: Row, numbers: Numbers) -> dict[str, str]:
    return {
        "difference": numbers.value(row.difference, "+"),
        "difference_interval": numbers.interval(row.difference_low, row.difference_high, "+"),
        "p_value": "<0.001" if row.p_value < 0.001 else _RATIOS.value(row.p_value),
        "gain": _RATIOS.value(row.gain),
        "gain_interval": _RATIOS.interval(row.gain_low, row.gain_high),
    }


def cost_rows(costs: pd.DataFrame) -> list[CostRow]:
    rows = []
    for name, (title, detail, unit) in _COSTS.items():
        if costs[name].notna().any():
            each = zip(costs["method"], costs[name], costs[f"{name}_saved"], strict=True)
            cells = {m: (_amount(cost, unit), _saving(saved, unit)) for m, cost, saved in each}
            rows.append(CostRow(title, detail, cells))
    return rows


def _amount(value: float, unit: str) -> str:
    """
    >>> _amount(1234.4, ""), _amount(0.00009996, "s"), _amount(2.5e6, "B")
    ('1,234', '100 µs', '2.5 MB')
    """
    if not math.isfinite(value):
        return ABSENT if math.isnan(value) else "never"
    if not unit:
        return f"{value:,.0f}"
    value = float(f"{value:.3g}")
    power = min(max(math.floor(math.log10(value or 1) / 3), -3), 4)
    return f"{value / 1000**power:.3g} {_PREFIXES[power]}{unit}"


def _saving(saved: float, unit: str) -> str:
    if not (saved and math.isfinite(saved)):
        return ""
    return f"{_amount(abs(saved), unit)} {'less' if saved > 0 else 'more'}"
