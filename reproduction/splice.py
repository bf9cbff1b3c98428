"""The splice-junction case study of KINS, and the per-class errors of Towell and Shavlik.

Each repeat draws 1,000 rows and trains a network on each of their ten folds. A network's held-out
fold gives the per-class errors, and the mean of the ten networks is tested on the other 2,190 rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from common import fit_each, mean_and_margin, run_all, save_figure, save_table
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.model_selection import StratifiedKFold, train_test_split
from torch import Tensor, nn
from towell import fit_as_towell

import instil
from instil.nn.mlp import MLP
from instil.report.palette import looks

REPEATS, VARIANT_REPEATS, ANCHOR_REPEATS, ROWS, FOLDS = 20, 10, 5, 1000, 10
CLASSES = ("N", "EI", "IE")
PUBLISHED_ERRORS = {
    "KBANN": (4.62, 7.56, 8.47),
    "backpropagation": (5.29, 5.74, 10.75),
    "PEBLS": (6.86, 8.18, 7.55),
    "ID3": (8.84, 10.58, 13.99),
    "nearest neighbour": (31.11, 11.65, 9.09),
}


class WithDropout(MLP):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__([inputs, 64, 32, outputs])

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.children()
        x = x.mT
        for layer in hidden:
            x = nn.functional.dropout(layer(x).relu(), 0.2, self.training)
        return last(x).mT


METHODS: dict[str, tuple[Any, dict[str, Any]]] = {
    "plain": ("plain", {"network": WithDropout}),
    "kins": ("kins", {"network": WithDropout}),
    "kins, graded": (instil.KINS(logic="graded"), {"network": WithDropout}),
    "kbann": (instil.KBANN(omega=4), {}),
}
VARIANTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "kbann, default omega": (instil.KBANN(), {}),
    "kbann, rate 0.005": (instil.KBANN(omega=4), {"learning_rate": 0.005}),
    "kbann, no regulariser": (instil.KBANN(regularisation=0, omega=4), {}),
}
"""Each differs from `kbann` in one thing, to show what that thing causes."""


def repeat(name: str, seed: int) -> list[dict[str, object]]:
    X, y, theory = instil.load_dataset("splice")
    knowledge, sample = theory.bind_rows(X, y)
    parts = train_test_split(
        np.arange(len(sample)), train_size=ROWS, stratify=sample.labels, random_state=seed
    )
    known, test = map(sample.take, parts)
    folds = list(StratifiedKFold(FOLDS).split(known.values, known.labels))
    tables = [known.take(rows) for rows, _ in folds]
    if name == "anchor":
        models, epochs = list(fit_each(name, knowledge, tables, seed * FOLDS)), np.nan
    else:
        method, changes = (METHODS | VARIANTS)[name]
        settings = {"learning_rate": 0.001, "batch_size": 32} | changes
        fits = fit_as_towell(method, knowledge, tables, seed * FOLDS, **settings)
        models, epochs = [fit.stopped for fit in fits], np.mean([fit.epochs for fit in fits])
    is_wrong = np.empty(ROWS, dtype=bool)
    for model, (_, rows) in zip(models, folds, strict=True):
        is_wrong[rows] = model.outputs(known.values[rows]).argmax(1) != known.labels[rows]
    errors = {
        f"error_{each}": 100 * is_wrong[known.labels == knowledge.classes.index(each)].mean()
        for each in CLASSES
    }
    votes = sum(softmax(model.outputs(test.values), axis=1) for model in models)
    accuracy = 100 * np.mean(votes.argmax(1) == test.labels)
    overall = {"error": 100 * is_wrong.mean(), "epochs": epochs}
    return [{"method": name, "accuracy": accuracy, **errors, **overall}]


def draw(scores: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.6), layout="constrained")
    colours = [looks(scores["method"])[method].colour for method in scores["method"]]
    panels = figure.subplots(1, len(CLASSES), sharex=True, sharey=True)
    for place, (axes, name) in enumerate(zip(panels, CLASSES, strict=True)):
        errors, margins = scores[f"error_{name}"], scores[f"error_{name}_margin"]
        axes.barh(scores["method"], errors, xerr=margins, color=colours, ecolor="#8a8f98")
        published = {f"{k}, published": each[place] for k, each in PUBLISHED_ERRORS.items()}
        axes.barh(list(published), list(published.values()), color="#c4c8ce")
        axes.set(title=name, xlabel="Error (%)")
    axes.invert_yaxis()
    return figure


def main() -> None:
    repeats = dict.fromkeys(METHODS, REPEATS) | dict.fromkeys(VARIANTS, VARIANT_REPEATS)
    repeats["anchor"] = ANCHOR_REPEATS
    jobs = [(name, seed) for seed in range(REPEATS) for name in repeats if seed < repeats[name]]
    runs = run_all(repeat, jobs)
    scores = mean_and_margin(runs, by="method")
    save_table(scores, "splice")
    save_figure(draw(scores[~scores["method"].isin(VARIANTS)]), "splice")


if __name__ == "__main__":
    main()
