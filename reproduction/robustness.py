"""The robustness study of Rafanelli et al. (2024), with Anchor added. It resumes if stopped."""

import os
from itertools import product
from pathlib import Path

import pandas as pd
from common import ROOT, save_figure, save_table
from matplotlib.figure import Figure

import instil
from instil.datasets.catalogue import BUILT_IN
from instil.report.captions import caption
from instil.report.palette import looks
from instil.robustness.metrics import METRICS
from instil.robustness.scores import score

DATASETS, DEGRADATIONS = ("bcw", "splice", "census"), ("drop", "noise", "flip")
METHODS = ("plain", "kins", "kill", "kbann", "anchor")


def runs_on(name: str) -> pd.DataFrame:
    return instil.study(
        *instil.load_dataset(name),
        preset="paper",
        methods=METHODS,
        hidden=BUILT_IN[name].paper_layers,
        name=name,
        notes=[BUILT_IN[name].caveat] if BUILT_IN[name].caveat else [],
        out=ROOT / "build/reproduction" / name,
    ).runs


def curves(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["dataset", "degradation", "method", "level"], sort=False)
    return groups[["accuracy", "magnitude"]].mean().reset_index()


def draw(ours: pd.DataFrame, published: pd.DataFrame | None) -> Figure:
    figure, method_looks = Figure((11, 9), layout="constrained"), looks(METHODS)
    panels = figure.subplots(3, 3).flat
    for axes, (dataset, degradation) in zip(panels, product(DATASETS, DEGRADATIONS), strict=True):
        for table, line, whose in [(ours, "solid", ""), (published, "dotted", ", published")]:
            if table is None:
                continue
            shown = table[
                (table["dataset"] == dataset) & table["degradation"].isin(["none", degradation])
            ]
            for method, curve in shown.sort_values("level").groupby("method"):
                style = {"color": method_looks[method].colour, "linestyle": line}
                axes.plot(curve["level"], curve["accuracy"], label=method + whose, **style)
        axes.set(title=f"{dataset}: {degradation}", ylabel="Test accuracy")
        axes.set_xlabel(caption(degradation).level)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def main() -> None:
    runs = pd.concat(map(runs_on, DATASETS), ignore_index=True)
    as_published = runs.query("not (degradation == 'flip' and level == 0.9)")
    save_table(score(as_published, METRICS["accuracy"], test_to_train=0), "gains")
    save_table(curves(runs), "curves")
    file = Path(os.environ.get("INSTIL_DATA", ""), "published/runs.csv")
    published = curves(pd.read_csv(file)) if file.is_file() else None
    save_figure(draw(curves(runs), published), "curves")


if __name__ == "__main__":
    main()
