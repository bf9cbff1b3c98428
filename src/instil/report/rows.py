"""Scores and rules as text, for the page and the terminal alike."""

import math
from dataclasses import dataclass

import pandas as pd

from instil.report.findings import Findings
from instil.robustness.runs import BASELINE
from instil.robustness.verdict import Outcome, Row
from instil.robustness.wording import ABSENT, Numbers

_RATIOS = Numbers(3)


@dataclass(frozen=True)
class ScoreRow:
    method: str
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


def score_rows(findings: Findings) -> dict[tuple[str, str], list[ScoreRow]]:
    """The rows of each dataset and degradation."""
    tables: dict[tuple[str, str], list[ScoreRow]] = {}
    for dataset, scores in findings.scores.groupby("dataset", sort=False):
        numbers = Numbers.for_metric(scores)
        for row in scores.itertuples():
            written = ScoreRow(
                row.method,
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
            row.rule,
            row.kind if pd.isna(row.label) else f"class {row.label}",
            f"{row.fires:,}",
            _percent(row.coverage),
            _percent(row.precision) if pd.isna(row.rmse) else f"{row.rmse:.3g}",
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


def _percent(share: float) -> str:
    """Never 0% for a rule that fires, or 100% for one that errs."""
    if pd.isna(share):
        return ABSENT
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def shortened(text: str, length: int) -> str:
    # XML has no way to write a control character.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else text[: length - 1] + "…"
