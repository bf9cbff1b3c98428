"""The robustness study of Rafanelli et al. (2024), with Anchor added. It resumes if stopped.

The arguments `paper` and `anchor` run only the paper's methods, or only Anchor.
"""

import os
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from common import PROGRESS, SCORES, save_figure, save_table
from matplotlib.figure import Figure

import instil
from instil.datasets.catalogue import BUILT_IN
from instil.report.captions import caption
from instil.report.palette import looks
from instil.robustness.metrics import METRICS
from instil.robustness.scores import score

DATASETS, DEGRADATIONS = ("bcw", "splice", "census"), ("drop", "noise", "flip")
METHODS = ("plain", "kins", "kill", "kbann", "anchor")
ANCHOR_REPEATS = {"bcw": 10, "splice": 3, "census": 2}
"""Fewer than the paper's 30, since a repeat is 40 fits and Anchor cannot train them together."""


class AnchorAlone(instil.Anchor):
    """Compared with `plain`, as the paper's methods are, and not with itself without rules."""

    def without_rules(self) -> None:
        return None


def runs_on(name: str, part: str) -> pd.DataFrame:
    is_anchor = part == "anchor"
    return instil.study(
        *instil.load_dataset(name),
        preset="paper",
        methods={"anchor": AnchorAlone()} if is_anchor else None,
        repeats=ANCHOR_REPEATS[name] if is_anchor else None,
        leave_out=0,
        hidden=BUILT_IN[name].paper_layers,
        name=name,
        notes=[BUILT_IN[name].caveat] if BUILT_IN[name].caveat else [],
        out=PROGRESS / f"{part}-{name}",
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


def main(parts: list[str]) -> None:
    for part in parts:
        prefix = {"paper": "", "anchor": "anchor-"}[part]
        runs = pd.concat([runs_on(name, part) for name in DATASETS], ignore_index=True)
        as_published = runs.query("not (degradation == 'flip' and level == 0.9)")
        gains = score(as_published, METRICS["accuracy"], test_to_train=0)
        save_table(gains.drop(columns=["p_value", "baseline"]), f"{prefix}gains")
        save_table(curves(runs), f"{prefix}curves")
    anchor = pd.read_csv(SCORES / "anchor-curves.csv").query("method == 'anchor'")
    ours = pd.concat([pd.read_csv(SCORES / "curves.csv"), anchor])
    file = Path(os.environ.get("INSTIL_DATA", ""), "published/runs.csv")
    save_figure(draw(ours, curves(pd.read_csv(file)) if file.is_file() else None), "curves")


if __name__ == "__main__":
    main(sys.argv[1:] or ["paper", "anchor"])
