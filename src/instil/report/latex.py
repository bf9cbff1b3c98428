"""The table of gains, for a paper."""

import math

import pandas as pd

from instil.robustness.runs import BASELINE, TWIN, baseline_of

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    # After the end of a row, these would be its options.
    | {"[": "{[}", "*": "{*}"}
)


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
