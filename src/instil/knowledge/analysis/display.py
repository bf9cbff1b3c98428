"""A theory and its check, as a notebook shows them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from instil.io import html
from instil.knowledge.analysis.wording import as_written, figure
from instil.language.source import Source
from instil.language.syntax import SyntaxTree

if TYPE_CHECKING:
    from instil.knowledge.analysis.check import Check

_MOST_ROWS = 200


def theory_html(title: str, program: SyntaxTree, source: Source) -> str:
    lines = {str(each): each.line for each in program.declarations}
    clauses = program.clauses[:_MOST_ROWS]
    rows = [(lines.get(text, ""), text) for text in program.directives]
    rows += zip((each.line for each in clauses), as_written(clauses, source), strict=True)
    return html.fragment(
        html.heading(title),
        html.table({"Line": line, "Statement": html.code(text)} for line, text in rows),
        _rest(len(program.clauses), "print(theory)"),
    )


def check_html(found: "Check") -> str:
    directions = (
        {
            "Line": row.line,
            "Direction": html.code(row.direction),
            "Effect per SD (95%)": _estimate(row, "effect", "+.3g"),
            "In the data": row.finding,
        }
        for row in found.directions.itertuples()
    )
    return html.fragment(
        html.heading(
            f"{found.rows:,} rows: no rule fires on {found.uncovered:,}, and rules disagree on "
            f"{found.conflicts:,}."
        ),
        html.table(map(_rule, found.rules.head(_MOST_ROWS).itertuples())),
        _rest(len(found.rules), "The attribute rules"),
        html.table(directions if found.labelled else ()),
        html.paragraphs(" ".join(_scores(found)), *found.advice),
    )


def _rule(row: Any) -> dict[str, object]:
    return {
        "Line": row.line,
        "Rule": html.code(row.written),
        "Rows": f"{row.fires:,}",
        "Coverage": html.bar(row.coverage, f"{row.coverage:.1%}"),
        "Stated risk": "" if pd.isna(row.risk) else f"{row.risk:.1%}",
        "Precision (95%)": html.bar(row.precision, _estimate(row, "precision", ".1%")),
        "Lift (95%)": _estimate(row, "lift", ".2f"),
        "RMSE": "" if pd.isna(row.rmse) else figure(row.rmse),
        "Remark": row.remark,
    }


def _estimate(row: Any, name: str, style: str) -> str:
    value, low, high = (getattr(row, name + end) for end in ("", "_low", "_high"))
    return "" if pd.isna(value) else f"{value:{style}} ({low:{style}} to {high:{style}})"


def _scores(found: "Check") -> Iterator[str]:
    if found.baseline is None:
        yield "No row has a label, so nothing is scored."
        return
    is_number = found.accuracy is None
    if (found.rules["kind"] == "rule").any():
        score = (
            f"an RMSE of {figure(found.rmse or 0)}"
            if is_number
            else f"{found.accuracy:.1%} accuracy"
        )
        yield f"As a predictor, before any constraint, the rules have {score}."
    if is_number:
        yield f"Always guessing the mean has an RMSE of {figure(found.baseline)}."
    else:
        yield f"Always guessing the commonest class has {found.baseline:.1%} accuracy."


def _rest(clauses: int, where: str) -> str:
    rest = f"{clauses - _MOST_ROWS:,} more clauses are not shown. {where} gives them all."
    return html.paragraphs(rest if clauses > _MOST_ROWS else "")
