"""Leave-one-out errors on the 106 promoter sequences, trained as by Towell and as by Instil."""

from itertools import product

import numpy as np
from common import fit_each, mean_and_margin, run_all, save_table
from towell import fit_as_towell

import instil

REPEATS = 5
METHODS = {"kbann, omega 4": instil.KBANN(omega=4)}
ROWS = [
    *product(["kbann, omega 4", "kbann", "plain"], ["towell"]),
    *product(["kbann, omega 4", "kbann", "plain", "kins", "kill", "anchor"], ["instil"]),
]


def repeat(name: str, training: str, seed: int) -> list[dict[str, object]]:
    X, y, theory = instil.load_dataset("promoters")
    knowledge, sample = theory.bind_rows(X, y)
    rows = np.arange(len(sample))
    tables = [sample.take(np.delete(rows, row)) for row in rows]
    given = METHODS.get(name, name), knowledge, tables, seed * len(rows)
    if training == "towell":
        fits = fit_as_towell(*given)
        models, epochs = [fit.stopped for fit in fits], np.mean([fit.epochs for fit in fits])
    else:
        models, epochs = fit_each(*given), np.nan
    guesses = [model.outputs(sample.values[[row]]).argmax() for row, model in enumerate(models)]
    errors = np.count_nonzero(guesses != sample.labels)
    return [{"method": name, "training": training, "errors": errors, "epochs": epochs}]


if __name__ == "__main__":
    runs = run_all(repeat, [(*row, seed) for row in ROWS for seed in range(REPEATS)])
    save_table(mean_and_margin(runs, by=["method", "training"]), "promoters")
