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
    """For each method that has a twin, in words."""
    tables: dict[str, list[SizeRow]] = {}
    if (table := findings.rows_worth) is not None:
        for row in table.itertuples():
            found = row.rows_without, row.rows_without_low, row.rows_without_high
            match, low, high = (amount(each, table["rows"]) for each in found)
            is_bounded = row.rows_without_low or math.isfinite(row.rows_without_high)
            interval = f"{low} to {high}" if is_bounded else "too wide to tell"
            written = SizeRow(f"{row.rows:,}", match, interval)
            tables.setdefault(method_words(row.method), []).append(written)
    return tables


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
