"""`instil study`, `instil demo` and `instil score`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    load_labelled,
    load_problem,
)
from instil.cli.output import is_among
from instil.cli.reading import GUESSED, reads_table, split_names
from instil.errors import InstilError, notify
from instil.io.options import ReadOptions

if TYPE_CHECKING:
    from instil.studies.result import StudyResult

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and the results.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the results that Instil wrote in the folder.")
]
Pdf = Annotated[bool, Option("--pdf", help="Also write each figure as PDF.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes.  [default: all cores]")]


@reads_table
def study(
    data: Data,
    rules: Rules = None,
    target: TargetName = None,
    ordered: Ordered = False,
    reading: ReadOptions = GUESSED,
    task: Task = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The results' folder.  [default: DATA-study]")
    ] = None,
    overwrite: Overwrite = False,
    pdf: Pdf = False,
    methods: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The methods to compare, from plain, rules, kins, kill, "
            "kbann, anchor, anchor-no-rules, "
            "anchor-denoising, anchor-trusting, logistic and boosting.",
        ),
    ] = None,
    degrade: Annotated[
        str | None,
        Option(
            metavar="A,B=L:L",
            help="How to degrade the training data: drop, noise, flip, confuse, missing, outliers "
            "or rules, with optional levels, as in "
            "drop,flip=0.1:0.2. Or none.",
        ),
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="How often to repeat each run.  [default: 8]")
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            help="accuracy, balanced_accuracy, macro_f1, auc, average_precision, log_loss or "
            "brier; r2, rmse or mae; or the name of a scikit-learn scorer."
        ),
    ] = None,
    preset: Annotated[str, Option(help="default, or paper for the published design.")] = "default",
    split: Annotated[
        str | None, Option(help="The test split: fresh for each repeat, or fixed.")
    ] = None,
    group: Group = None,
    time: Time = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="A table to test on, in place of a part of DATA.")
    ] = None,
    logic: LogicName = "godel",
    leave_out: Annotated[
        int, Option(metavar="N", help="The most rules and directions to test by leaving each out.")
    ] = 10,
    seed: Seed = 0,
    device: Device = "cpu",
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to run on its workers.")
    ] = None,
) -> None:
    """Measure whether the rules help when training data is dropped, noisy or mislabelled.

    The same command resumes a study that was stopped, and reuses its runs for more repeats,
    levels or methods.
    """
    problem = load_problem(data, rules, target, ordered, reading)
    out = out or Path(f"{problem.name}-study")
    _check_inputs_are_spared(out, data, rules, test)
    # Read the test file in the same formats, or it might swap days and months.
    alike = replace(reading, formats=problem.X.attrs.get("formats", {}))
    test_rows = None if test is None else load_labelled(test, str(problem.y.name), alike)
    training: dict[str, Any] = {"device": device}
    if preset == "paper" and problem.built_in and problem.built_in.paper_layers:
        training["hidden"] = problem.built_in.paper_layers

    from instil.studies.study import study as run_study

    run = partial(
        run_study,
        problem.X,
        problem.y,
        problem.theory,
        methods=None if methods is None else split_names(methods),
        degrade=None if degrade is None else _parse_degradations(degrade),
        repeats=repeats,
        metric=metric,
        preset=preset,
        split=split,
        groups=problem.groups(group),
        time=time,
        test=test_rows,
        logic=logic,
        leave_out=leave_out,
        task=task,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        out=out,
        overwrite=overwrite,
        pdf=pdf,
        name=problem.name,
        notes=problem.notes,
        **training,
    )
    try:
        result = run()
    except KeyboardInterrupt:
        again = "The same command" + (", without --overwrite," if overwrite else "")
        print(f"Stopped. {again} resumes from what is saved in {str(out)!r}.", file=sys.stderr)
        raise
    _present(result, out.expanduser() / "report.html")


def demo(out: Out = Path("instil-demo"), seed: Seed = 0, jobs: Jobs = None) -> None:
    """Run a small study on data that needs no download."""
    from instil.datasets.catalogue import load_dataset
    from instil.studies.store.folder import saved_settings

    theory = load_dataset("wdbc").theory
    print(f"Do these rules help to diagnose breast tumours?\n\n{theory}\n")
    levels, repeats = {"drop": [0.5, 0.95], "flip": [0.2, 0.4]}, 10
    design = {"name": "wdbc", "rules": str(theory), "levels": levels, "repeats": repeats}
    is_earlier_demo = out.name == "instil-demo" and design.items() <= saved_settings(out).items()
    degrade = ",".join(f"{name}={low}:{high}" for name, (low, high) in levels.items())
    study(
        "wdbc",
        out=out,
        overwrite=is_earlier_demo,
        degrade=degrade,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
    )


def score(
    runs: Annotated[Path, Argument(help="A table of runs, such as a study's runs.csv.")],
    out: Out,
    overwrite: Overwrite = False,
    pdf: Pdf = False,
    metric: Annotated[
        str | None, Option(help="The column to score.  [default: the study's, or accuracy]")
    ] = None,
    higher_is_better: Annotated[
        bool | None,
        Option("--higher-is-better/--lower-is-better", help="For a metric of your own."),
    ] = None,
    split: Annotated[
        str | None, Option(help="fresh or fixed: whether the repeats had splits of their own.")
    ] = None,
    test_share: Annotated[
        float, Option(help="The share of test rows in a fresh split.", show_default="1/3")
    ] = 1 / 3,
) -> None:
    """Compute the scores and the report from a table of runs, which another tool may have made."""
    from instil.errors import look_up
    from instil.io.tables import read_table
    from instil.robustness.metrics import METRICS, Metric
    from instil.robustness.runs import check_runs
    from instil.studies.result import StudyResult
    from instil.studies.store.folder import saved_settings

    table = read_table(runs, text_columns=["dataset", "degradation", "method"])
    saved = saved_settings(runs.parent) if runs.name == "runs.csv" else {}
    if not 0 < test_share < 1:
        raise InstilError(f"--test-share must lie between 0 and 1, not {test_share:g}.")
    ratios = {"fresh": test_share / (1 - test_share), "fixed": 0.0}
    if not (split or saved):
        notify("Taking each repeat to have had its own split. If not, pass --split fixed.")
    ratio = (
        look_up("split", split, ratios) if split else saved.get("test_to_train", ratios["fresh"])
    )
    own = saved.get("metric", {"name": "r2" if "r2" in table else "accuracy"})
    name = metric or own["name"]
    if name not in table and (usual := name.replace("-", "_").lower()) in METRICS:
        name = usual
    if higher_is_better is None and name == own["name"]:
        higher_is_better = own.get("higher_is_better")
    chosen = METRICS.get(name) or Metric(name, METRICS["accuracy"].function)
    if higher_is_better is not None:
        chosen = replace(chosen, higher_is_better=higher_is_better)
    table = check_runs(table, chosen)
    if name not in METRICS and higher_is_better is None:
        raise InstilError(f"For {name!r}, pass --higher-is-better or --lower-is-better.")
    if name != own["name"]:
        saved["notes"] = [n for n in saved.get("notes", ()) if n not in saved.get("why_metric", ())]
    result = StudyResult.of(table, chosen, saved | {"test_to_train": ratio})
    there = out.expanduser() / "runs.csv"
    is_in_place = there.is_file() and is_among(there, runs)
    if not is_in_place:
        _check_inputs_are_spared(out, runs)
    _present(result, result.save_to(out, overwrite=overwrite, keep_runs=is_in_place, pdf=pdf))


def _check_inputs_are_spared(out: Path, *sources: str | Path | None) -> None:
    """Refuse a results folder in which an input, such as an earlier result, would be replaced."""
    from instil.studies.store.ownership import own_results

    folder = out.expanduser()
    for name in own_results(folder):
        if is_among(folder / name, *sources):
            raise InstilError(
                f"--out {str(out)!r} would replace an input, {name!r}. Choose another folder."
            )


def _parse_degradations(text: str) -> dict[str, list[float] | None]:
    parsed: dict[str, list[float] | None] = {}
    for item in split_names(text):
        name, has_levels, levels = (part.strip() for part in item.partition("="))
        if name in parsed or name[:1].isdigit():
            raise InstilError(
                "Name each degradation once, with colons between its levels: flip=0.1:0.2."
            )
        try:
            parsed[name] = [float(level) for level in levels.split(":")] if has_levels else None
        except ValueError:
            raise InstilError(
                f"{levels!r} is not a list of levels. Write them like this: {name}=0.1:0.2."
            ) from None
    return parsed


def _present(result: "StudyResult", report: Path) -> None:
    from rich.console import Console

    from instil.methods.audit import share_in_words
    from instil.report.terminal import scores_table

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(scores_table(result.findings))
    console.print(f"\n{result.verdict}\n")
    if audit := result.findings.audit:
        console.print(share_in_words(audit["wrong_share"], audit.get("is_upper_bound", False)))
        console.print(*audit["warnings"][:8], "", sep="\n")
    print(f"Report: {report.resolve()}")
