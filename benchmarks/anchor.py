"""Anchor's accuracy and growth: `python benchmarks/anchor.py PART [DATA ...]`. See `PARTS`."""

import resource
import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from common import seconds

import instil
from instil.studies.run.executors import one_thread

FLIPS = [round(0.09 * step, 2) for step in range(1, 11)]
# For each: whether a row is p, and the bodies of rough rules for p and for q.
PROBLEMS = {
    "xor": (lambda X: X.a * X.b > 0, "a > 0.3, b > 0.3", "a > 0.3, b < -0.3"),
    "ring": (lambda X: X.a**2 + X.b**2 < 1.4, "abs(a) < 0.7, abs(b) < 0.7", "abs(a) > 1.5"),
    "wave": (lambda X: X.b > np.sin(2.5 * X.a), "b > 0.8", "b < -0.8"),
    "boxes": (
        lambda X: (X.a > 0.3) & (X.b < 0.8) | (X.c > 1) & (X.d > -0.5),
        "a > 0.5, b < 0.6",
        "a < 0, c < 0.8",
    ),
    "products": (lambda X: X.a * X.b + X.c * X.d + X.e > 0, "e > 1", "e < -1"),
    "plane": (lambda X: X.a + X.b - X.c + 0.5 * X.d > 0, "a > 0, b > 0", "a < 0, c > 0"),
}


def paper(name: str) -> None:
    """The published degradations, on fresh splits."""
    repeats = {"bcw": 10, "splice": 5}.get(name, 2)
    for method, degrade in (
        (instil.Anchor(), {"drop": [0.95], "flip": FLIPS[:5]}),
        (instil.Anchor(trust="rules"), {"flip": FLIPS}),
    ):
        # Under the name of the baseline and of the twin, the rules stand in for both at no cost.
        methods = {"plain": "rules", "anchor": method, "anchor-no-rules": "rules"}
        design = {"preset": "paper", "split": "fresh", "repeats": repeats, "progress": False}
        runs = instil.study(
            *instil.load_dataset(name), methods=methods, degrade=degrade, jobs=1, **design
        ).runs
        means = runs.query("method == 'anchor'").groupby("degradation")["accuracy"].mean()
        print(name, f"trust={method.trust}", means.round(4).to_dict(), flush=True)


def exact(name: str) -> None:
    """From 1,000 hands that lack the rarest classes, tested on all the hands."""
    X, y, theory = instil.load_dataset(name)
    for seed in range(3):
        rows = y[y.cat.codes < 7].sample(1000, random_state=seed).index
        model = instil.RuleClassifier(theory, random_state=seed).fit(X.loc[rows], y[rows])
        print(f"{name}: {np.count_nonzero(model.predict(X) != y)} errors", flush=True)


def generate(name: str, rows: int, seed: int, wrong: float = 0) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng([seed, rows])
    X = pd.DataFrame(random.normal(size=(rows, 8)), columns=[*"abcdefgh"])
    return X, np.where(PROBLEMS[name][0](X) ^ (random.random(rows) < wrong), "p", "q")


def rules_for(name: str, heads: str = "pq") -> str:
    return " ".join(f"{h} :- {body}." for h, body in zip(heads, PROBLEMS[name][1:], strict=True))


def generated(_name: str) -> None:
    """Brier skill on clean rows, with rough rules, none, and rules for the other class."""
    runs = []
    for name, rules, rows, wrong, seed in product(
        PROBLEMS, ["given", "none", "wrong"], [40, 200, 1000], [0, 0.2], range(5)
    ):
        method = "anchor-no-rules" if rules == "none" else "anchor"
        theory = rules_for(name, "qp" if rules == "wrong" else "pq")
        model = instil.RuleClassifier(theory, method=method, random_state=seed)
        X, y = generate(name, 2000, seed=999)
        risk = model.fit(*generate(name, rows, seed, wrong)).predict_proba(X)[:, 0]
        runs.append((rules, rows, wrong, 1 - np.mean((risk - (y == "p")) ** 2) / np.var(y == "p")))
    table = pd.DataFrame(runs, columns=["rules", "rows", "wrong", "skill"])
    print(table.pivot_table("skill", "rules", ["wrong", "rows"]).round(3))


def growth(rows: str) -> None:
    X, y = generate("products", int(rows), seed=0, wrong=0.1)
    model = instil.RuleClassifier(rules_for("products"), random_state=0)
    fitting, predicting = seconds(lambda: model.fit(X, y)), seconds(lambda: model.predict(X))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{int(rows):,} rows: fit {fitting:.1f} s, predict {predicting:.1f} s, {peak:.1f} GB")


PARTS = {
    paper: ["bcw", "splice", "census"],
    exact: ["poker"],
    generated: ["all"],
    growth: ["10000", "100000", "1000000"],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part = next(each for each in PARTS if each.__name__ == sys.argv[1])
    with one_thread():
        for data in sys.argv[2:] or PARTS[part]:
            part(data)
