"""`instil extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from instil.cli.data import Seed, Task, load_labelled, load_rows_for
from instil.cli.output import OutFile, check_destination, write_rules
from instil.cli.reading import GUESSED, reads_table
from instil.errors import InstilError
from instil.io.options import ReadOptions


@reads_table
def extract(
    first: Annotated[
        str, Argument(metavar="MODEL", help="A file that fit wrote. For a draft, the table alone.")
    ],
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Rows like those it will be used on.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Draft rules for this column, with no model.")
    ] = None,
    max_rules: Annotated[
        int | None,
        Option(metavar="N", help="The most rules in a list.  [default: 12, or two a class]"),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help="list (a decision list), m-of-n (for KBANN) or refined (the model's own rules "
            "after training).  "
            "[default: m-of-n for KBANN with no --max-rules, threshold or costs; else list]"
        ),
    ] = None,
    diff: Annotated[
        bool, Option("--diff", help="Print how the rules differ from the model's own.")
    ] = False,
    reading: ReadOptions = GUESSED,
    task: Task = None,
    out: OutFile = None,
    seed: Seed = 0,
) -> None:
    """Write a model's behaviour as a rule file, or draft one from a table's labels."""
    from instil.extraction import extract as extraction

    if out:
        check_destination(out, first, data)
    if data is None:
        if first.endswith(".instil") or method or diff:
            raise InstilError(
                "Name a model and rows for it: instil extract MODEL DATA. To draft rules with no "
                "model, and no --method or --diff: instil extract DATA --target COLUMN."
            )
        X, y = load_labelled(first, target, reading)
        found = extraction.draft(X, y, max_rules=max_rules, task=task, random_state=seed)
    else:
        from instil.estimators.loading import load_estimator

        model = load_estimator(first)
        if task or target not in (None, model.knowledge_.target.name):
            raise InstilError("A model has its own target. Drop --target and --task.")
        X = load_rows_for(model, data, reading).reset_index(drop=True)
        method = "refined" if diff and not (method or max_rules) else method
        found = extraction.extract(model, X, max_rules=max_rules, method=method, random_state=seed)
    if out or not diff:
        write_rules(str(found), out, "extract")
    if diff:
        print(found.diff or "Training left the rules as they were.\n", end="")
    if out:
        print(f"{str(found).splitlines()[0].removeprefix('% ')}\nRules: {Path(out).resolve()}")
