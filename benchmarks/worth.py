"""Whether a study tells truly what the rules are worth, on generated problems.

The truth is found by brute force: each model is fitted on many fresh tables of each size, and
tested on fresh rows. Run it with the number of studies of each kind, which is 8 by default.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import instil

ROWS, DRAWS, TEST_ROWS = 600, 30, 4000
LEVELS, SIZES = [0.5, 0.75, 0.9], [40, 100, 200, 400]
SIZE = 100
"""The training size that the verdict speaks of."""

TRUE = "yes :- a > 0.4, b > -0.5.\nyes :- c > 0.8.\n"
THEORIES = {
    "rough": "yes :- a > 0.9.\nyes :- c > 0.2.\n",
    "partial": "yes :- c > 0.8.\n",
    "useless": "yes :- e > 0.4, f > -0.5.\nyes :- g > 0.8.\n",
}
HARMFUL = TRUE + "yes :- a < 0, c < 0.\n"


def table(rows: int, seed: object) -> tuple[pd.DataFrame, pd.Series]:
    """The rules of `TRUE` give the label, but a tenth of the labels are flipped."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 8)), columns=[*"abcdefgh"])
    holds = ((X.a > 0.4) & (X.b > -0.5) | (X.c > 0.8)) ^ (rng.random(rows) < 0.1)
    return X, pd.Series(np.where(holds, "yes", "no"), name="label")


def accuracy(rules: str, method: str, rows: int) -> float:
    test = table(TEST_ROWS, 0)
    models = (instil.RuleClassifier(rules, method=method, random_state=n) for n in range(DRAWS))
    return np.mean([m.fit(*table(rows, [1, n])).score(*test) for n, m in enumerate(models)])


def study(rules: str, seed: list[int], levels: list[float], leave_out: int) -> instil.StudyResult:
    return instil.study(
        *table(ROWS, seed),
        instil.Theory.parse(rules),
        # No network is needed here.
        methods={"plain": "rules", "anchor": "anchor"},
        degrade={"drop": levels},
        leave_out=leave_out,
        seed=seed[-1],
        jobs=1,
        progress=False,
    )


def rows_replaced(studies: int) -> None:
    twin = np.maximum.accumulate([accuracy(TRUE, "anchor-no-rules", rows) for rows in SIZES])
    for number, (name, rules) in enumerate(THEORIES.items()):
        # Beyond the curve's ends, 0 and infinity stand for any number, as they do in a study.
        score = accuracy(rules, "anchor", SIZE)
        truth = np.exp(np.interp(score, twin, np.log(SIZES), -np.inf, np.inf))
        results = [study(rules, [2, number, n], LEVELS, leave_out=0) for n in range(studies)]
        found = pd.concat(each.rows_worth.query(f"rows == {SIZE}") for each in results)
        low, high = found["rows_without_low"], found["rows_without_high"]
        print(
            f"{name}: {SIZE} rows do what {truth:.0f} do without. Of {studies} studies, "
            f"{((low <= truth) & (truth <= high)).sum()} cover that, "
            f"{sum('The rules save' in each.verdict for each in results)} say that the rules save "
            f"rows, and {sum('may save' in each.verdict for each in results)} that they may. "
            f"Median estimate {found['rows_without'].median():.0f}, "
            f"interval {low.median():.0f} to {high.median():.0f}.",
            flush=True,
        )


def harmful_rule(studies: int) -> None:
    last = [
        study(HARMFUL, [3, n], [0.75], leave_out=10).rule_worth.iloc[-1] for n in range(studies)
    ]
    planted = [row for row in last if row["line"] == 3]
    print(
        f"harmful: of {studies} studies, {len(planted)} rank the planted rule last, and "
        f"{sum(row['advice'] == 'mend or drop' for row in planted)} say to mend or drop it."
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 8
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=instil.InstilNotice),
    ):
        rows_replaced(count)
        harmful_rule(count)
