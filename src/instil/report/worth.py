"""What the rules are worth, as the rows of the page's tables."""

import math
from typing import NamedTuple

import pandas as pd

from instil.report.findings import Findings
from instil.robustness.plain_words import method_words
from instil.robustness.rule_worth import Advice
from instil.robustness.wording import Numbers
from instil.robustness.worth_words import amount

_STYLES = {Advice.KEEP: "better", Advice.MEND: "worse"}


class SizeRow(NamedTuple):
    rows: str
    rows_without: str
    interval: str


class StatementRow(NamedTuple):
    rule: str
    line: str
    advice: str
    style: str
    worth: str
    interval: str


def size_rows(findings: Findings) -> dict[str, list[SizeRow]]:
    """The rows of the table of labelled rows saved, for each method that has a twin."""
    tables: dict[str, list[SizeRow]] = {}
    if (table := findings.rows_worth) is not None:
        for row in table.itertuples():
            is_known = row.rows_without_low or not math.isinf(row.rows_without_high)
            match = amount(row.rows_without, table["rows"]) if is_known else "unknown"
            interval = _interval(row.rows_without_low, row.rows_without_high, table["rows"])
            written = SizeRow(f"{row.rows:,}", match, interval)
            tables.setdefault(method_words(row.method), []).append(written)
    return tables


def _interval(low: float, high: float, sizes: pd.Series) -> str:
    """
    >>> [_interval(low, math.inf, pd.Series([20, 200])) for low in (0, 50)]
    ['too wide to tell', '50 or more']
    """
    if math.isinf(high):
        return f"{low:,.0f} or more" if low else "too wide to tell"
    return f"{amount(low, sizes)} to {amount(high, sizes)}"


def statement_rows(findings: Findings) -> list[StatementRow]:
    if findings.rule_worth is None:
        return []
    numbers = Numbers.for_metric(findings.scores)
    return [
        StatementRow(
            row.rule,
            "" if pd.isna(row.line) else f"Line {row.line}",
            row.advice,
            _STYLES.get(row.advice, "unclear"),
            numbers.value(row.worth, "+"),
            numbers.interval(row.worth_low, row.worth_high, "+"),
        )
        for row in findings.rule_worth.itertuples()
    ]
