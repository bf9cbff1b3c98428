"""The scores and the rules as tables for the terminal."""

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from instil.report.findings import Findings, rule_rows, score_heading, score_rows
from instil.robustness.runs import BASELINE, TWIN
from instil.robustness.verdict import Outcome
from instil.robustness.wording import metric_words

_HIGHLIGHTS = {Outcome.BETTER: "bold blue", Outcome.WORSE: "bold red", Outcome.FAILED: "bold red"}


def scores_table(findings: Findings) -> Table:
    """A section per dataset and degradation. It fits 80 columns."""
    caption = (
        f"Test {metric_words(findings.metric)} after clean training, and its mean over the "
        f"levels. p is Holm-corrected for all the comparisons, and the intervals are not. "
        f"The base is a method's {TWIN} twin if it has one, and otherwise {BASELINE}. "
        "A gain above 1 means losing less than the base does."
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
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("line", justify="right")
    table.add_column("rule", overflow="fold")
    for heading in ("fires", score_heading(rules).lower()):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column()
    for row in rule_rows(rules):
        table.add_row(row.line, row.rule, row.fires, row.score, row.remark)
    return table
