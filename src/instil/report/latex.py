"""The scores and the gains, as tables for a paper."""

import math

import pandas as pd

from instil.report.findings import Findings, ScoreRow, score_rows
from instil.robustness.runs import BASELINE, TWIN, baseline_of
from instil.robustness.verdict import Outcome
from instil.robustness.wording import ABSENT, metric_words

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    # LaTeX would read [ or * after the end of a row as an option of the line break.
    | {"[": "{[}", "*": "{*}", "²": r"\textsuperscript{2}"}
)


def latex_tables(findings: Findings) -> dict[str, str]:
    return {"scores": scores_table(findings), "gains": gains_table(findings.scores)}


def scores_table(findings: Findings) -> str:
    """A `tabular`, with a block of methods for each dataset and degradation."""
    metric = _text(metric_words(findings.metric))
    lines = [
        rf"% Needs \usepackage{{booktabs}}. Test {metric} after training on clean rows, and its",
        f"% mean over the levels; {'higher' if findings.metric.higher_is_better else 'lower'} is "
        "better. The difference is that mean minus the baseline's.",
        "% p is Holm-corrected for all the comparisons on a dataset, and the intervals are not.",
        "% Bold where p is below 0.05, whether the method is better or worse.",
        r"\begin{tabular}{llrrrcr}",
        r"\toprule",
        r"Method & Baseline & Clean & Mean & Difference & 95\% interval & $p$ \\",
    ]
    for (dataset, degradation), rows in score_rows(findings).items():
        title = f"{_text(dataset)}, {_text(degradation)}: {metric}"
        lines += [r"\midrule", rf"\multicolumn{{7}}{{l}}{{\emph{{{title}}}}} \\"]
        lines += [" & ".join(_score_cells(row)) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _score_cells(row: ScoreRow) -> list[str]:
    difference, interval = row.difference, row.difference_interval.replace(" to ", ", ")
    if row.outcome in (Outcome.BETTER, Outcome.WORSE):
        difference = rf"\mathbf{{{difference}}}"
    numbers = row.clean, row.mean, difference, interval and f"[{interval}]", row.p_value
    names = row.method, "" if row.method == BASELINE else row.baseline
    return [*map(_text, names), *("--" if n in ("", ABSENT) else f"${n}$" for n in numbers)]


def gains_table(scores: pd.DataFrame) -> str:
    """A `tabular`, with a row for each dataset and degradation. Empty if there are no gains."""
    scores = scores[(scores["method"] != BASELINE) & scores["gain"].notna()]
    if scores.empty:
        return ""
    methods = list(scores["method"].unique())
    has_twins = any(baseline_of(each, methods) != BASELINE for each in methods)
    rows = [[_text(name) for name in ("Data", "Degradation", *methods)]]
    for names, group in scores.groupby(["dataset", "degradation"], sort=False):
        cells = {r.method: _cell(r.gain, r.gain_low, r.gain_high) for r in group.itertuples()}
        rows.append([*map(_text, names), *(cells.get(method, "--") for method in methods)])
    heading, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [
        rf"% Needs \usepackage{{booktabs}}. Gain over {BASELINE}, with its 95% interval.",
        *[f"% The gain of a method with a {TWIN} twin is over that twin."] * has_twins,
        "% Bold where the interval, which is not corrected for the number of cells, lies above 1.",
        rf"\begin{{tabular}}{{ll{'c' * len(methods)}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _text(name: str) -> str:
    return str(name).translate(_ESCAPES)


def _cell(gain: float, low: float, high: float) -> str:
    value = rf"\mathbf{{{gain:.3f}}}" if low > 1 else f"{gain:.3f}"
    return f"${value}$" if math.isnan(low) else rf"${value} \pm {(high - low) / 2:.3f}$"
