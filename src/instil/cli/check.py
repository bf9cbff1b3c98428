"""`instil check`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from instil.cli.data import Data, Ordered, Rules, TargetName, Task, load_problem
from instil.cli.monitoring import check_against
from instil.cli.reading import GUESSED, reads_table, split_names
from instil.errors import InstilError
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
    classes: Annotated[
        str | None,
        Option(metavar="A,B", help="All the classes.  [default: from the labels or rules]"),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="Compare the rows with this model's training rows instead."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show coverage, precision, conflicts and dead rules, with no training. Labels are optional.

    With --model, compare the rows with those of training, and exit 1 on a clear shift.
    """
    if model:
        if rules or ordered or task or classes:
            raise InstilError(
                "A model has its own rules and classes. Drop --rules, --ordered, --task and "
                "--classes."
            )
        raise Exit(int(check_against(model, data, target, reading, as_json)))
    problem = load_problem(data, rules, target, ordered, reading, needs_labels=False)
    names = split_names(classes) if classes else None
    found = problem.theory.check(problem.X, problem.y, task=task, classes=names)
    if as_json:
        print(json.dumps(found.to_dict() | {"notes": problem.notes}, indent=2))
    else:
        _show(found, problem.notes)


def _show(found: "Check", notes: list[str]) -> None:
    from rich.console import Console

    from instil.report.terminal import directions_table, rules_table

    console = Console(markup=False, highlight=False, emoji=False)
    if len(found.rules):
        console.print(rules_table(found.rules), "")
    if len(found.directions) and found.labelled:
        console.print(directions_table(found.directions), "")
    print(
        f"{found.rows:,} rows: no rule fires on {found.uncovered:,}, and rules disagree on "
        f"{found.conflicts:,}."
    )
    for remark in (*_scores(found), *found.advice, *notes):
        console.print(remark)


def _scores(found: "Check") -> Iterator[str]:
    from instil.errors import listed
    from instil.knowledge.analysis.wording import figure
    from instil.robustness.wording import joined, percent

    if found.baseline is None:
        yield "No row has a label, so nothing is scored. --target names a column of labels."
        if found.classes:
            yield f"The classes are taken to be {listed(found.classes)}. --classes changes that."
        return
    before = ", before any constraint" * bool((found.rules["kind"] == "constraint").any())
    if found.accuracy is None:
        quality = f"have an RMSE of {figure(found.rmse or 0)} and an R² of {found.r2:.3f}"
        guess = f"the mean has an RMSE of {figure(found.baseline)}"
    else:
        rates = sorted(found.base_rates.items(), key=lambda each: -each[1])
        shown = [f"{percent(rate)} for {name!r}" for name, rate in rates]
        yield f"The base rates are {joined(shown)}."
        quality = f"are {found.accuracy:.1%} accurate"
        guess = f"{rates[0][0]!r} is {found.baseline:.1%} accurate"
    if (found.rules["kind"] == "rule").any():
        yield f"As a predictor, the rules {quality}{before}."
    yield f"Always guessing {guess}."
