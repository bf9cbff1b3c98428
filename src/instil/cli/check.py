"""`instil check`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

from instil.cli.data import Data, Ordered, Rules, TargetName, Task, load_problem
from instil.cli.reading import GUESSED, reads_table
from instil.io.options import ReadOptions

if TYPE_CHECKING:
    from instil.knowledge.analysis.check import Check


@reads_table
def check(
    data: Data,
    rules: Rules = None,
    target: TargetName = None,
    ordered: Ordered = False,
    reading: ReadOptions = GUESSED,
    task: Task = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show coverage, precision, conflicts and dead rules, with no training."""
    problem = load_problem(data, rules, target, ordered, reading)
    found = problem.theory.check(problem.X, problem.y, task=task)
    if as_json:
        print(json.dumps(found.to_dict() | {"notes": problem.notes}, indent=2))
    else:
        _show(found, problem.notes)


def _show(found: "Check", notes: list[str]) -> None:
    from rich.console import Console

    from instil.report.terminal import rules_table

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(rules_table(found.rules))
    quality = (
        f"have an RMSE of {found.rmse:.4g} and an R² of {found.r2:.3f}"
        if found.accuracy is None
        else f"are {found.accuracy:.1%} accurate"
    )
    is_constrained = (found.rules["kind"] == "constraint").any()
    quality += ", before any constraint" * bool(is_constrained)
    print(
        f"\n{found.rows:,} rows: no rule fires on {found.uncovered:,}, and rules disagree on "
        f"{found.conflicts:,}.\nAs a predictor, the rules {quality}."
    )
    for remark in (*found.advice, *notes):
        console.print(remark)
