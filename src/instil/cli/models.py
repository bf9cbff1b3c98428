"""`instil fit`, `instil predict` and `instil export`."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from instil.cli.data import (
    Data,
    Device,
    Group,
    LogicName,
    Ordered,
    Rules,
    Seed,
    TargetName,
    Task,
    Time,
    load_problem,
    load_rows_for,
)
from instil.cli.decisions import (
    ClassWeights,
    Costs,
    Threshold,
    Weights,
    classifier_options,
    decision_in_words,
    split_weights,
)
from instil.cli.output import OutFile, check_destination, write_text
from instil.cli.reading import GUESSED, reads_table, split_names
from instil.cli.recognition import UNCONSTRAINED, Form
from instil.errors import InstilError, listed
from instil.io.options import COPY, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from instil.estimators.base import RuleEstimator

Model = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Unconstrained = Annotated[
    bool, Option("--unconstrained", help="Also give the predictions before constraints.")
]


@reads_table
def fit(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model's file.")],
    rules: Rules = None,
    target: TargetName = None,
    ordered: Ordered = False,
    reading: ReadOptions = GUESSED,
    task: Task = None,
    method: Annotated[
        str,
        Option(
            help="anchor, anchor-no-rules, anchor-denoising, anchor-trusting, kins, kill, kbann, "
            "plain or rules."
        ),
    ] = "anchor",
    group: Group = None,
    time: Time = None,
    threshold: Threshold = None,
    costs: Costs = None,
    weights: Weights = None,
    class_weights: ClassWeights = None,
    logic: LogicName = "godel",
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Train one predictor on all the rows, and save it."""
    problem = load_problem(data, rules, target, ordered, reading)
    check_destination(out, data, rules, kind="fit")

    from instil.estimators.classifier import RuleClassifier
    from instil.estimators.regressor import RuleRegressor
    from instil.knowledge.compiler.targets import infer_target

    predicted = infer_target(problem.theory.program, problem.y, None, task)
    options = classifier_options(predicted, threshold, costs, class_weights)
    X, row_weights = split_weights(problem.X, weights)
    kind = RuleRegressor if predicted.is_numeric else RuleClassifier
    model: RuleEstimator = kind(
        problem.theory, method=method, logic=logic, device=device, random_state=seed, **options
    )
    labels = (
        problem.y
        if predicted.is_numeric
        else predicted.labels(predicted.codes(problem.y)).astype("category")
    )
    model.fit(X, labels, row_weights, groups=problem.groups(group), time=time).save(out)
    rows = problem.y.count()
    print(f"Fitted {method} on {rows:,} labelled rows, to predict {predicted.name} ({predicted}).")
    if model.error_costs is not None:
        print(decision_in_words(model.knowledge_.target, model.error_costs))
    if hasattr(model, "trust_"):
        _show_audit(model)
    print(f"Model: {out.resolve()}")


@reads_table
def predict(
    model: Model,
    data: Data,
    reading: ReadOptions = GUESSED,
    out: OutFile = None,
    explain: Annotated[
        bool, Option("--explain", help="Give each row's reasons as text, or in a .csv as columns.")
    ] = False,
    keep: Annotated[
        str | None, Option(metavar="A,B", help="Columns to copy, unchanged, into the output.")
    ] = None,
    unconstrained: Unconstrained = False,
) -> None:
    """Predict for new rows. The CSV output has the prediction, then p_<class> for each class."""
    import pandas as pd

    from instil.estimators.explanations import as_text
    from instil.estimators.loading import load_estimator
    from instil.io.writing import write_csv

    if out:
        check_destination(out, model, data)
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".pq", ".tsv", ".json"):
            raise InstilError(f"predict writes CSV, not {out.suffix}. Name a .csv file.")
    if explain and unconstrained:
        raise InstilError("--explain gives the answer before constraints. Drop --unconstrained.")
    fitted, names = load_estimator(model), list(dict.fromkeys(split_names(keep or "")))
    if out:
        costs = fitted.error_costs
        form = Form(names, None if costs is None else costs.tolist())
        check_destination(out, kind="predict", form=form)
    X = load_rows_for(fitted, data, replace(reading, copied=names))
    places, X = X.index, X.reset_index(drop=True)
    kept = pd.DataFrame({name: X.pop(COPY + name).fillna("") for name in names}, index=X.index)
    table = fitted.explain(X) if explain else _answers(fitted, X, unconstrained)
    rows = range(places[-1] + 1)
    if explain and not (out and out.suffix.lower() == ".csv"):
        reasons = {
            place: _with_cells(text.partition(": ")[2], names, cells)
            for place, text, cells in zip(places, as_text(table), kept.to_numpy(), strict=True)
        }
        paragraphs = (f"Row {row + 1}: {reasons.get(row, '(blank)')}" for row in rows)
        write_text("\n\n".join(paragraphs) + "\n", out)
    else:
        if twice := [name for name in names if name in table.columns]:
            raise InstilError(f"The output has a column {listed(twice)} too. Rename yours.")
        table = pd.concat([kept, table], axis=1)
        if len(table) < len(rows):
            table = table.astype(object).set_axis(places).reindex(rows, fill_value="")
        write_csv(table, out or sys.stdout, copied=len(names))
    if out:
        print(f"Wrote {len(rows):,} rows to {out.resolve()}", file=sys.stderr)


def _answers(model: "RuleEstimator", X: "pd.DataFrame", unconstrained: bool) -> "pd.DataFrame":
    import pandas as pd
    from scipy.special import softmax

    from instil.estimators.decisions import decide

    target, (free, final) = model.knowledge_.target, model.free_and_final(X)
    if target.is_numeric:
        table, before = (pd.DataFrame(each, columns=["prediction"]) for each in (final, free))
    else:
        names = pd.Index(target.names)
        table, before = (
            pd.DataFrame(softmax(x, axis=1), columns="p_" + names) for x in (final, free)
        )
        table.insert(0, "prediction", names[decide(target, model.error_costs, free, final)])
    return table.join(before.add_prefix(UNCONSTRAINED)) if unconstrained else table


def _with_cells(reasons: str, names: list[str], cells: Iterable[str]) -> str:
    first, mark, rest = reasons.partition("\n")
    shown = ", ".join(f"{name} = {cell}" for name, cell in zip(names, cells, strict=True))
    return f"{first} [{' '.join(shown.splitlines())}]{mark}{rest}" if names else reasons


def export(
    model: Model,
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The ONNX file.")],
    unconstrained: Unconstrained = False,
) -> None:
    """Write the model as ONNX, with its rules, encoding and constraints."""
    from instil.estimators.loading import load_estimator

    check_destination(out, model, kind="export")
    load_estimator(model).export(out, unconstrained=unconstrained)
    print(f"ONNX model: {out.resolve()}")


def _show_audit(model: "RuleEstimator") -> None:
    from instil.methods.audit import share_in_words

    suspects = model.suspects_
    print(f"\n{share_in_words(model.wrong_label_share_, not model.denoised_)}")
    if len(suspects):
        print(f"The likeliest of {len(suspects):,} suspects, counting data rows from 1:")
    else:
        print("No single row looks mislabelled.")
    for row, (label, likelier, chance) in zip(
        suspects.index[:5], suspects.to_numpy(), strict=False
    ):
        likelier = f"{likelier:.4g}" if isinstance(likelier, float) else likelier
        print(f"  Row {row + 1}: labelled {label}, but more like {likelier} ({chance:.0%} wrong)")
    if len(model.trust_):
        is_numeric = model.knowledge_.target.is_numeric
        half = "halves the squared error" if is_numeric else "doubles the odds"
        print(f"\nTrust in each rule, from 0 (tells nothing) to 1 (always right); 0.5 {half}:")
    for rule in model.trust_.itertuples():
        trust = "never fires" if math.isnan(rule.trust) else f"{rule.trust:.2f}"
        print(
            f"  {trust}  line {rule.line}: {rule.rule}"
            + (f"  ({rule.remark})" if rule.remark else "")
        )
    print()
