"""Costs as text."""

import math
from dataclasses import dataclass

import pandas as pd

from instil.robustness.runs import BASELINE
from instil.robustness.wording import ABSENT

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
    "data_footprint": ("Data footprint", "bytes read in training, over the score", "B"),
    "rows_to_match": (f"Rows to match {BASELINE}", "", ""),
    "steps_to_match": (f"Steps to match {BASELINE}", "", ""),
}


@dataclass(frozen=True)
class CostRow:
    title: str
    detail: str
    cells: dict[str, tuple[str, str]]
    """For each method, its cost and how that stands to the baseline's."""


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
