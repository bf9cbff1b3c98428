import io

import pandas as pd
from rich.console import Console
from robustness.made_up import ACCURACY, runs_of

from instil.report.findings import Findings
from instil.report.terminal import scores_table
from instil.robustness.scores import score


def printed(runs):
    console = Console(file=io.StringIO(), width=80)
    console.print(scores_table(Findings(runs, score(runs, ACCURACY, 0), ACCURACY, 0)))
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


def test_a_row_fits_eighty_columns():
    lines = printed(runs_of({"plain": 0.9, "anchor-trusting": 0.95}, repeats=20, spread=0))
    assert lines[2:5] == [
        "drop",
        "plain 0.900 0.900",
        "anchor-trusting 0.950 0.950 +0.050 +0.050 to +0.050 <0.001 1.000 better",
    ]


def test_a_long_name_wraps_and_cuts_no_number():
    lines = printed(runs_of({"plain": 0.9, "x" * 100: 0.8}, repeats=20, spread=0))
    assert lines[4].endswith("x 0.800 0.800 -0.100 -0.100 to -0.100 <0.001 1.000 worse")


def test_users_text_is_not_markup():
    means = {"plain": 0.9, "[/b]:smile:": 0.9}
    lines = printed(pd.concat(runs_of(means, dataset=name) for name in ("[red]", "b")))
    assert lines[2] == "[red]: drop"
    assert lines[4].startswith("[/b]:smile: ")
