"""Why the robustness study differs from the published one. Each trial changes one thing.

It also weighs Instil's curves by the published magnitudes, if `INSTIL_DATA` has the published runs.
"""

import os
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from common import SCORES, fit_each, mean_and_margin, run_all, save_table
from sklearn.model_selection import train_test_split

import instil
from instil.datasets.catalogue import BUILT_IN
from instil.robustness.degradations import Flip
from instil.studies.plan.presets import PRESETS

PAPER = PRESETS["paper"]
REPEATS = {"bcw": 30, "splice": 10, "census": 3}
LABEL_NOISE = 0.31
"""The chance that N(0, 1) carries a label of 0 or 1 past a half."""
TRIALS = [
    ("bcw", "none", 0, "plain", "unscaled inputs"),
    ("bcw", "drop", 0.95, "plain", "unscaled inputs"),
    ("bcw", "noise", 1.0, "plain", "noisy labels"),
    ("bcw", "flip", 0.54, "kill", "> read as <"),
    ("bcw", "drop", 0.95, "kbann", "omega 4"),
    ("bcw", "flip", 0.81, "plain", "unscaled inputs"),
    ("splice", "drop", 0.95, "kbann", "omega 4"),
    ("splice", "flip", 0.81, "kbann", "omega 4"),
    ("census", "none", 0, "plain", "unscaled inputs"),
    ("census", "flip", 0.54, "kill", "> read as <"),
]


def trial(
    name: str, degradation: str, level: float, method: str, change: str
) -> list[dict[str, object]]:
    X, y, theory = instil.load_dataset(name)
    if change == "> read as <":
        text = files("instil.datasets").joinpath(f"theories/{name}.pl").read_text()
        theory = instil.Theory.parse(text.replace(" > ", " < "))
    knowledge, sample = theory.bind_rows(X, y, scale=change != "unscaled inputs")
    parts = train_test_split(np.arange(len(y)), test_size=1 / 3, random_state=0, stratify=y)
    training, test = map(sample.take, parts)
    tables = []
    for rng in map(np.random.default_rng, range(REPEATS[name])):
        rows = PAPER.degradations[degradation].degrade(training, level, rng) if level else training
        tables.append(Flip().degrade(rows, LABEL_NOISE, rng) if change == "noisy labels" else rows)
    injector = {
        "kill": instil.KILL(form="lambda"),
        "kbann": instil.KBANN(omega=4 if change == "omega 4" else None),
    }.get(method, method)
    hidden = BUILT_IN[name].paper_layers
    models = fit_each(injector, knowledge, tables, 0, hidden=hidden, **PAPER.settings)
    case = {"dataset": name, "degradation": degradation, "level": level, "method": method}
    rights = (model.outputs(test.values).argmax(1) == test.labels for model in models)
    return [case | {"change": change, "accuracy": each.mean()} for each in rights]


def reweighed(published: pd.DataFrame) -> pd.DataFrame:
    """The gains of Instil's curves, had each level the magnitude that was published for it."""
    keys = ["dataset", "degradation", "method"]
    weights = published.groupby([*keys, "level"])["magnitude"].mean()
    ours = pd.read_csv(SCORES / "curves.csv").drop(columns="magnitude")
    clean = ours.query("degradation == 'none'").set_index(["dataset", "method"])["accuracy"]
    ours = ours.query("degradation != 'none' and not (degradation == 'flip' and level == 0.9)")
    ours = ours.join(weights, on=[*keys, "level"]).join(
        clean.rename("clean"), ["dataset", "method"]
    )
    kept = ours.assign(kept=ours.eval("magnitude * accuracy / clean")).groupby(keys)["kept"].sum()
    return (kept / kept.xs("plain", level="method")).rename("gain").reset_index()


if __name__ == "__main__":
    jobs = [(*case, change) for *case, changed in TRIALS for change in ("none", changed)]
    by = ["dataset", "degradation", "level", "method", "change"]
    save_table(mean_and_margin(run_all(trial, jobs), by), "causes")
    file = Path(os.environ.get("INSTIL_DATA", ""), "published/runs.csv")
    if file.is_file():
        save_table(reweighed(pd.read_csv(file)), "reweighed-gains")
