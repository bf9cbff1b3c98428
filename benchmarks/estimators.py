"""A default fit and a million predictions beside scikit-learn, and how both grow with size."""

import multiprocessing
import resource
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import torch  # noqa: F401  (so that no timing includes its import)
from common import scikit_learn_network, seconds
from sklearn.model_selection import train_test_split

from instil import RuleClassifier, Theory, load_dataset


def beside_scikit_learn() -> None:
    X, y, theory = load_dataset("census")
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=0, stratify=y)
    million = X_test.sample(1_000_000, replace=True, random_state=0)
    models = {
        "RuleClassifier": RuleClassifier(theory, random_state=0),
        "MLPClassifier": scikit_learn_network(),
    }
    for name, model in models.items():
        fitting = seconds(lambda model=model: model.fit(X, y))
        predicting = seconds(lambda model=model: model.predict(million))
        accuracy = model.score(X_test, y_test)
        print(
            f"{name:15} fit {fitting:5.1f} s  accuracy {accuracy:.4f}  a million {predicting:.2f} s"
        )


def with_rules(count: int) -> Callable[[], Any]:
    """Parse, compile and train one epoch on 1,000 rows."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1000, 20))).add_prefix("x")
    tests = [f"x{random.integers(20)} > {random.normal():.3f}" for _ in range(3 * count)]
    text = "\n".join(f"class({n % 2}) :- {', '.join(tests[n::count])}." for n in range(count))
    return lambda: RuleClassifier(Theory.parse(text), method="kins", epochs=1).fit(
        X, (X.x0 > 0).astype(int)
    )


def with_rows(count: int, stage: str) -> Callable[[], Any]:
    """Train one epoch, or predict, on census rows drawn with replacement."""
    X, y, theory = load_dataset("census")
    model = RuleClassifier(theory, method="kins", epochs=1).fit(X, y)
    rows = np.random.default_rng(0).integers(len(X), size=count)
    X, y = X.iloc[rows], y.iloc[rows]
    return lambda: model.fit(X, y) if stage == "fit" else model.predict(X)


def measure(make: Callable[..., Callable[[], Any]], *arguments: Any) -> str:
    """Seconds, and how far the process's peak memory rose."""
    work = make(*arguments)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taken = seconds(work)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / unit
    return f"{make.__name__}{arguments}: {taken:.2f} s, +{grown:.0f} MB"


def main() -> None:
    warnings.simplefilter("ignore")
    cases = [(with_rules, 500), (with_rules, 5000)]
    cases += [(with_rows, n, stage) for stage in ("fit", "predict") for n in (100_000, 1_000_000)]
    for case in cases:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
            print(fresh_process.submit(measure, *case).result(), flush=True)
    beside_scikit_learn()


if __name__ == "__main__":
    main()
