"""Leave-one-out errors on the 106 promoter sequences, with each method's defaults."""

from itertools import product

import numpy as np
import pandas as pd
from common import fit_each, mean_and_margin, save_table
from joblib import Parallel, delayed

import instil

METHODS, REPEATS = ("plain", "kins", "kill", "kbann", "anchor"), 5


def repeat(method: str, seed: int) -> dict[str, object]:
    X, y, theory = instil.load_dataset("promoters")
    knowledge, sample = theory.bind_rows(X, y)
    rows = np.arange(len(sample))
    tables = [sample.take(np.delete(rows, row)) for row in rows]
    models = fit_each(method, knowledge, tables, seed * len(rows))
    guesses = [model.outputs(sample.values[[row]]).argmax() for row, model in enumerate(models)]
    return {"method": method, "errors": np.count_nonzero(guesses != sample.labels)}


if __name__ == "__main__":
    runs = Parallel(-1)(delayed(repeat)(*job) for job in product(METHODS, range(REPEATS)))
    save_table(mean_and_margin(pd.DataFrame(runs), by="method"), "promoters")
