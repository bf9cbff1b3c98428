"""The options of `instil fit` that weigh rows, classes and errors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from instil.cli.reading import split_names
from instil.errors import InstilError, listed, suggest

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from instil.data.target import Target

Threshold = Annotated[
    str | None,
    Option(
        metavar="CLASS=P", help="Of two classes, predict CLASS if its probability is at least P."
    ),
]
Costs = Annotated[
    list[str] | None,
    Option(
        metavar="TRUE[:PREDICTED]=COST,...",
        help="The cost of missing a class, or of one wrong answer for it. Other errors cost 1.",
    ),
]
Weights = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that says how much each row counts.")
]
ClassWeights = Annotated[
    list[str] | None,
    Option(metavar="CLASS=WEIGHT,...", help="How much each class's rows count, or balanced."),
]


def classifier_options(
    target: "Target", threshold: str | None, costs: list[str] | None, weights: list[str] | None
) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if target.is_numeric and (threshold or costs or weights):
        raise InstilError(
            f"--threshold, --costs and --class-weights are for classes, and {target.name!r} is a "
            "number. Drop them, or pass --task classification."
        )
    if threshold is not None:
        options["threshold"] = dict(_pairs("threshold", [threshold], target))
    if weights == ["balanced"]:
        options["class_weight"] = "balanced"
    elif weights:
        options["class_weight"] = dict(_pairs("class-weights", weights, target))
    for name, cost in _pairs("costs", costs or [], target):
        # A class's own name may hold a colon.
        cuts = [(name[:at], name[at + 1 :]) for at, mark in enumerate(name) if mark == ":"]
        cuts = [cut for cut in cuts if name not in target.names and cut[0] in target.names]
        true, answer = cuts[-1] if cuts else (name, None)
        row = options.setdefault("costs", {}).setdefault(true, {})
        if answer is None:
            code = target.codes([true])[0]
            row |= {n: cost for at, n in enumerate(target.names) if at != code and n not in row}
        else:
            row[answer] = cost
    return options


def _pairs(option: str, texts: list[str], target: "Target") -> Iterator[tuple[str, float]]:
    for text in texts:
        # A class's name may hold a comma or an equals sign, as '<=50K' does.
        is_one = text.count("=") < 2 or text.rpartition("=")[0] in target.names
        for pair in [text] if is_one else split_names(text):
            name, _, number = pair.rpartition("=")
            try:
                value = float(number if name else "")
            except ValueError:
                raise InstilError(
                    f"--{option} takes CLASS=NUMBER, not {pair!r}. The classes are "
                    f"{listed(target.names)}."
                ) from None
            if ":" not in name and name.strip().casefold() not in map(str.casefold, target.names):
                raise InstilError(
                    f"--{option} names {name!r}, which is no class. {suggest(name, target.names)}"
                )
            yield name.strip(), value


def split_weights(
    X: "pd.DataFrame", column: str | None
) -> tuple["pd.DataFrame", "np.ndarray | None"]:
    """Split off the column of weights, which is then no feature and not needed to predict."""
    from instil.data.cells import as_numbers

    if column is None:
        return X, None
    if column not in X.columns:
        raise InstilError(f"--weights names no column: {column!r}. {suggest(column, X.columns)}")
    weights = as_numbers(column, X[column])
    if not (is_fine := weights >= 0).all():
        raise InstilError(
            f"Row {is_fine.argmin() + 1} has a missing or negative weight in {column!r}. Give "
            "each row a non-negative number."
        )
    return X.drop(columns=column), weights


def decision_in_words(target: "Target", costs: "np.ndarray") -> str:
    if target.outputs == 2:
        missed, needless = costs[1, 0] - costs[1, 1], costs[0, 1] - costs[0, 0]
        if missed > 0 and needless > 0:
            least, code = min(missed, needless) / (missed + needless), int(needless <= missed)
            return f"It predicts {target.names[code]!r} from a probability of {least:.3g} up."
    return "It predicts the class whose expected cost is least."
