"""Which ω should KBANN have by default? Held-out scores with Instil's default training.

Promoters and splice are left out, since the reproductions report their test rows. An argument
names a folder of further tables, each in a folder with `data.csv`, `rules.pl` and an `about.json`
that gives its `task` and `target`.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import fit_each, mean_and_margin, run_all, save_table
from scipy.special import softmax

import instil
from instil.data.sample import Sample

BUILT_IN = ("iris", "wdbc", "bcw", "census")
OMEGAS, SIZES, SPLITS, MOST_TEST_ROWS = (None, 2, 4, 8), (50, 500), 5, 2000


def load(source: str) -> tuple[pd.DataFrame, pd.Series, instil.Theory]:
    if source in BUILT_IN:
        return instil.load_dataset(source)
    X = pd.read_csv(Path(source, "data.csv"), keep_default_na=False, na_values=[""])
    y = X.pop(json.loads(Path(source, "about.json").read_text())["target"]).astype(str)
    return X, y, instil.Theory.read(Path(source, "rules.pl"))


def split(sample: Sample, size: int, seed: int) -> tuple[Sample, Sample]:
    order = np.random.default_rng([seed, size]).permutation(len(sample))
    test, rest = np.split(order, [min(len(sample) // 3, MOST_TEST_ROWS)])
    return sample.take(rest[:size]), sample.take(test)


def runs_on(source: str, size: int) -> list[dict[str, object]]:
    X, y, theory = load(source)
    knowledge, sample = theory.bind_rows(X, y)
    tables, tests = zip(*(split(sample, size, seed) for seed in range(SPLITS)), strict=True)
    runs = []
    for omega in OMEGAS:
        models = fit_each(instil.KBANN(omega=omega), knowledge, tables, 0)
        for model, test in zip(models, tests, strict=True):
            shares = softmax(model.outputs(test.values), axis=1)
            truth = np.eye(shares.shape[1])[test.labels]
            skill = 1 - ((truth - shares) ** 2).sum() / ((truth - truth.mean(0)) ** 2).sum()
            accuracy = np.mean(shares.argmax(1) == test.labels)
            case = {"table": Path(source).name, "rows": size, "omega": str(omega)}
            runs.append(case | {"accuracy": accuracy, "skill": skill})
    return runs


def main(folders: list[str]) -> None:
    files = sorted(file for folder in folders for file in Path(folder).glob("*/about.json"))
    more = [str(f.parent) for f in files if json.loads(f.read_text())["task"] == "classification"]
    runs = run_all(runs_on, product([*BUILT_IN, *more], SIZES))
    means = runs.groupby(["table", "rows", "omega"], sort=False).mean()
    save_table(means.reset_index(), "omega-tables")
    leads = (means - means.xs("None", level="omega")).add_suffix("_lead")
    by_table = means.join(leads).reset_index().drop(columns="table")
    summary = mean_and_margin(by_table, by=["rows", "omega"])
    save_table(summary.rename(columns={"repeats": "tables"}), "omega")


if __name__ == "__main__":
    main(sys.argv[1:])
