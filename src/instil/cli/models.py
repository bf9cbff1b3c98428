"""`instil fit`, `instil predict` and `instil export`."""

import math
import sys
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
from instil.cli.output import OutFile, check_destination, write_text
from instil.cli.reading import GUESSED, reads_table
from instil.errors import InstilError
from instil.io.options import ReadOptions

if TYPE_CHECKING:
    from instil.estimators.base import RuleEstimator

Model = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]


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
    kind = RuleRegressor if predicted.is_numeric else RuleClassifier
    model: RuleEstimator = kind(
        problem.theory, method=method, logic=logic, device=device, random_state=seed
    )
    labels = (
        problem.y
        if predicted.is_numeric
        else predicted.labels(predicted.codes(problem.y)).astype("category")
    )
    model.fit(problem.X, labels, groups=problem.groups(group), time=time).save(out)
    rows = problem.y.count()
    print(f"Fitted {method} on {rows:,} labelled rows, to predict {predicted.name} ({predicted}).")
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
) -> None:
    """Write CSV: the prediction, then p_<class> for each class."""
    import pandas as pd

    from instil.estimators.classifier import RuleClassifier
    from instil.estimators.explanations import as_text
    from instil.estimators.loading import load_estimator
    from instil.io.writing import write_csv

    if out:
        check_destination(out, model, data, kind="predict")
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".pq", ".tsv", ".json"):
            raise InstilError(f"predict writes CSV, not {out.suffix}. Name a .csv file.")
    fitted = load_estimator(model)
    knowledge = fitted.knowledge_
    X = load_rows_for(fitted, data, reading)
    places, X = X.index, X.reset_index(drop=True)
    if explain:
        table = fitted.explain(X)
    elif isinstance(fitted, RuleClassifier):
        names = pd.Index(knowledge.target.names)
        table = pd.DataFrame(fitted.predict_proba(X), columns="p_" + names)
        table.insert(0, "prediction", names[table.to_numpy().argmax(axis=1)])
    else:
        table = pd.DataFrame({"prediction": fitted.predict(X)})
    rows = range(places[-1] + 1)
    if explain and not (out and out.suffix == ".csv"):
        reasons = {
            p: text.partition(": ")[2] for p, text in zip(places, as_text(table), strict=True)
        }
        paragraphs = (f"Row {row + 1}: {reasons.get(row, '(blank)')}" for row in rows)
        write_text("\n\n".join(paragraphs) + "\n", out)
    else:
        if len(table) < len(rows):
            table = table.astype(object).set_axis(places).reindex(rows, fill_value="")
        write_csv(table, out or sys.stdout)
    if out:
        print(f"Wrote {len(rows):,} rows to {out.resolve()}", file=sys.stderr)


def export(
    model: Model, out: Annotated[Path, Option(metavar="FILE.onnx", help="The ONNX file.")]
) -> None:
    """Write the model as ONNX, with its rules, encoding and constraints."""
    from instil.estimators.loading import load_estimator

    check_destination(out, model, kind="export")
    load_estimator(model).export(out)
    print(f"ONNX model: {out.resolve()}")


def _show_audit(model: "RuleEstimator") -> None:
    from instil.methods.audit import share_in_words

    suspects = model.suspects_
    print(f"\n{share_in_words(model.wrong_label_share_, not model.denoised_)}")
    if len(suspects):
        print(f"The likeliest of {len(suspects):,} suspects, counting data rows from 1:")
    for row, (label, likelier, chance) in zip(
        suspects.index[:5], suspects.to_numpy(), strict=False
    ):
        likelier = f"{likelier:.4g}" if isinstance(likelier, float) else likelier
        print(f"  Row {row + 1}: labelled {label}, but more like {likelier} ({chance:.0%} wrong)")
    if len(model.trust_):
        print("\nTrust in each rule, from 0 for no better than a guess to 1 for always right:")
    for rule in model.trust_.itertuples():
        trust = "never fires" if math.isnan(rule.trust) else f"{rule.trust:.2f}"
        print(
            f"  {trust}  line {rule.line}: {rule.rule}"
            + (f"  ({rule.remark})" if rule.remark else "")
        )
    print()
