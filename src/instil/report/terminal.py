"""The scores and the rules as tables for the terminal."""

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from instil.report.findings import Findings, rule_rows, score_heading, score_rows
from instil.robustness.runs import BASELINE, TWIN
from instil.robustness.verdict import Outcome
from instil.robustness.wording import ABSENT, metric_words, percent

_HIGHLIGHTS = {Outcome.BETTER: "bold blue", Outcome.WORSE: "bold red", Outcome.FAILED: "bold red"}


def scores_table(findings: Findings) -> Table:
    """A section per dataset and degradation. It fits 80 columns."""
    caption = (
        f"'clean' is the test {metric_words(findings.metric)} after training on clean rows, and "
        "'mean' is its average over the levels of a degradation. p is Holm-corrected for all the "
        "comparisons, and the intervals are not. 'vs base' is the mean minus that of the "
        f"baseline: the method's {TWIN} version if it has one, and otherwise {BASELINE}. A gain "
        "above 1 means that the method keeps more of its clean score than the baseline does."
    )
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        caption=Text(caption, style="dim"),
        caption_justify="left",
    )
    table.add_column("method", overflow="fold")
    for heading in ("clean", "mean", "vs base", "95% interval", "p", "gain"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True)

    several_datasets = findings.scores["dataset"].nunique() > 1
    for (dataset, degradation), rows in score_rows(findings).items():
        table.add_section()
        title = f"{dataset}: {degradation}" if several_datasets else degradation
        table.add_row(Text(title, style="bold underline"))
        for row in rows:
            highlight = _HIGHLIGHTS.get(row.outcome)
            table.add_row(
                Text(row.method),
                row.clean,
                row.mean,
                row.difference,
                row.difference_interval,
                row.p_value,
                row.gain,
                Text(row.outcome, style=highlight) if highlight else "",
            )
    return table


def rules_table(rules: pd.DataFrame) -> Table:
    """A row per clause of `Check.rules`. Print it with markup off, since rules hold brackets."""
    is_scored, has_lift = (
        rules[["precision", "rmse"]].notna().any().any(),
        rules["lift"].notna().any(),
    )
    table = _table("rule")
    table.add_column("fires", justify="right", no_wrap=True)
    second = score_heading(rules).lower() if is_scored else "coverage"
    for heading in (second, *["lift (95%)"] * bool(has_lift)):
        table.add_column(heading, justify="right", no_wrap=True)
    for row, found in zip(rule_rows(rules), rules.itertuples(), strict=True):
        # Remarks go under the rule, since a column of their own would leave it too little room.
        rule = Text(row.rule)
        if pd.notna(found.risk) and pd.notna(found.precision):
            interval = f"{percent(found.precision_low)} to {percent(found.precision_high)}"
            rule.append(f"\n  stated {percent(found.risk)}, seen {row.score} ({interval})", "dim")
        if row.remark:
            rule.append(f"\n  {row.remark}", "bold")
        lift = [_estimate(found.lift, found.lift_low, found.lift_high, ".2f")] * bool(has_lift)
        table.add_row(row.line, rule, row.fires, row.score if is_scored else row.coverage, *lift)
    return table


def directions_table(directions: pd.DataFrame) -> Table:
    """A row per direction of `Check.directions`."""
    table = _table("direction")
    table.add_column("effect per SD (95%)", justify="right", no_wrap=True)
    table.add_column("in the data", no_wrap=True)
    for row in directions.itertuples():
        effect = _estimate(row.effect, row.effect_low, row.effect_high, "+.3g")
        table.add_row(str(row.line), row.direction, effect, row.finding)
    return table


def _table(subject: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("line", justify="right")
    table.add_column(subject, overflow="fold")
    return table


def _estimate(value: float, low: float, high: float, style: str) -> str:
    return ABSENT if pd.isna(value) else f"{value:{style}} ({low:{style}} to {high:{style}})"
