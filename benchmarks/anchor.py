"""Anchor's accuracy: `python benchmarks/anchor.py PART [DATA ...]`, with a part from `PARTS`."""

import sys
import warnings
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pandas as pd

import instil
from instil.data.splits import folds, stratified_holdout
from instil.datasets.catalogue import BUILT_IN
from instil.engine.settings import Settings
from instil.methods.anchor import anchored, anchored_classes, annealing, channels
from instil.methods.catalogue import as_method
from instil.methods.interface import TrainingSet
from instil.methods.predictor import Predictor
from instil.robustness.degradations import Flip
from instil.robustness.inference import estimate_mean
from instil.robustness.metrics import accuracy, macro_f1
from instil.studies.run.executors import one_thread

FLIPS = [round(0.09 * step, 2) for step in range(1, 11)]
QUIET = {"progress": False, "jobs": 1}


def fitted(trials: list[TrainingSet], method: str = "anchor") -> Iterator[Predictor]:
    return as_method(method, "godel").fit(trials, Settings.suited_to(len(trials[0].sample)))


def by_level(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.pivot_table("accuracy", ["degradation", "level"], "method")


def paper(name: str) -> None:
    """The published design on fresh splits. The rules stand in for the slow, unneeded baseline."""
    design = {"preset": "paper", "split": "fresh", "repeats": 10, **QUIET}
    design["hidden"] = BUILT_IN[name].paper_layers
    for method, degrade in (
        ("anchor", {"drop": [0.95], "flip": FLIPS[:5]}),
        ("anchor-trusting", {"flip": FLIPS}),
    ):
        methods = {"plain": "rules", method: method}
        result = instil.study(
            *instil.load_dataset(name), methods=methods, degrade=degrade, **design
        )
        means = result.runs[result.runs["method"] == method].groupby("degradation")["accuracy"]
        print(name, method, means.mean().round(4).to_dict(), flush=True)


def regret(name: str) -> None:
    """Anchor less the better of `plain` and `rules`, at each default level of each degradation."""
    degrade = ["drop", "noise", "flip", "confuse", "missing", "outliers", "rules"]
    repeats = 3 if name == "census" else 10
    options = {"methods": ["rules", "anchor"], "degrade": degrade, "repeats": repeats, **QUIET}
    runs = instil.study(*instil.load_dataset(name), **options).runs
    for (degradation, level), group in runs.groupby(["degradation", "level"], sort=False):
        scores = group.pivot(index="repeat", columns="method", values="accuracy")
        better = scores[["plain", "rules"]].mean().idxmax()
        lead = estimate_mean((scores["anchor"] - scores[better]).to_numpy(), 0.5)
        low, high = lead.interval
        print(f"{name} {degradation} {level}: {lead.value:+.3f} ({low:+.3f}, {high:+.3f}) {better}")


def noise(name: str) -> None:
    """The estimated share of wrong labels, for each added share."""
    X, y, theory = instil.load_dataset(name)
    knowledge, sample = theory.bind_rows(X, y)
    for level in FLIPS[:4]:
        splits = (
            sample.take(folds(sample, stratified_holdout, seed)[0].training) for seed in range(10)
        )
        sets = [
            Flip().degrade(rows, level, np.random.default_rng(n)) for n, rows in enumerate(splits)
        ]
        models = fitted([TrainingSet(rows, knowledge.refit(rows), 0) for rows in sets])
        audits = [
            m.audit(rows, pd.RangeIndex(len(rows))) for m, rows in zip(models, sets, strict=True)
        ]
        shares = np.array([each.wrong_share for each in audits])
        print(f"{name} {level}: {shares.mean():.3f}, worst off {np.abs(shares - level).max():.3f}")


def exact(name: str) -> None:
    """From 1,000 hands that lack the rarest classes, tested on the rest."""
    X, y, theory = instil.load_dataset(name)
    knowledge, sample = theory.bind_rows(X, y)
    everyone = np.arange(len(sample))
    common = everyone[sample.labels < 7]
    chosen = [np.random.default_rng(seed).choice(common, 1000, False) for seed in range(10)]
    trials = [
        TrainingSet(sample.take(rows), knowledge.refit(sample.take(rows)), 0) for rows in chosen
    ]
    tests = [sample.take(np.delete(everyone, rows)) for rows in chosen]
    pairs = [
        (t.labels, m.outputs(t.values).argmax(1))
        for m, t in zip(fitted(trials), tests, strict=True)
    ]
    accuracies, f1 = ([metric(*pair) for pair in pairs] for metric in (accuracy, macro_f1))
    errors = sum(int((true != guess).sum()) for true, guess in pairs)
    print(
        f"{name}: accuracy {np.mean(accuracies):.4f}, macro-F1 {np.mean(f1):.4f}, {errors} errors"
    )


def rivals(name: str) -> None:
    """Needs `pip install cleanlab`."""
    from cleanlab.classification import CleanLearning
    from sklearn.linear_model import LogisticRegression

    class Cleaning(CleanLearning):
        classes_ = property(lambda self: self.clf.classes_)

    X, y, theory = instil.load_dataset(name)
    cleaning = Cleaning(LogisticRegression(max_iter=300), find_label_issues_kwargs={"n_jobs": 1})
    methods = {each: each for each in ("anchor", "logistic", "boosting")} | {"cleanlab": cleaning}
    options = {"methods": methods, "degrade": {"flip": [0.2, 0.4]}, "repeats": 3, **QUIET}
    print(name, by_level(instil.study(X, y, theory, **options).runs).round(3), sep="\n", flush=True)


def ablation(name: str) -> None:
    """With one part off at a time, inside the training rows of the published split."""
    X, y, theory = instil.load_dataset(name)
    rows = stratified_holdout(pd.factorize(y, sort=True)[0], 0)[0][0]
    classifier = anchored_classes.AnchorClassifier
    clean_labels = lambda self: (1 + 0 * self.each, self.drawn.softmax(-2))  # noqa: E731
    parts = {
        "whole": patch.object(annealing, "MARGIN", annealing.MARGIN),
        "no noise channel": patch.object(channels.ClassChannel, "_copied_and_drawn", clean_labels),
        "no graded reading": patch.object(
            anchored.AnchorNetwork, "_graded", lambda s, f: 0 * s.graded(f)
        ),
        "no price of freedom": patch.object(classifier, "_price", lambda *_: 0),
        "no loss of its own for the data": patch.object(anchored_classes, "ALONE", 0.0),
        "no held-out choices": patch.object(annealing, "_decide", lambda *_: {}),
    }
    degrade = {"drop": [0.9], "flip": [0.4], "confuse": [0.4]}
    options = {"methods": {"plain": "rules", "anchor": "anchor"}, "degrade": degrade, "repeats": 5}
    table = {}
    for part, without in parts.items():
        with without:
            runs = instil.study(X.iloc[rows], y.iloc[rows], theory, **options, **QUIET).runs
        table[part] = by_level(runs)["anchor"]
    print(name, pd.DataFrame(table).T.round(3), sep="\n", flush=True)


THREE = ["bcw", "splice", "census"]
PARTS = {
    paper: THREE,
    regret: THREE,
    noise: THREE[:2],
    exact: ["poker"],
    rivals: THREE[:2],
    ablation: THREE[:2],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part = next(each for each in PARTS if each.__name__ == sys.argv[1])
    with one_thread():
        for data in sys.argv[2:] or PARTS[part]:
            part(data)
