"""Everyday jobs, each beside a peer in the same run.

`python benchmarks/everyday.py PART` runs one of `commands`, `reading` and `predicting`, which needs
`pip install catboost`. With no part it runs all three. Each figure is the best of a few runs.
"""

import compileall
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import best
from shapes import DATA, command, labelled
from threadpoolctl import threadpool_limits

import instil


def compare(
    name: str, ours: Callable[[], object], peer: Callable[[], object], most: int = 7
) -> None:
    own, other = best(ours, most), best(peer, most)
    print(f"{name}: {own:.3g} s against {other:.3g} s, {own / other:.2f} times as long", flush=True)


def with_text(X: pd.DataFrame) -> pd.DataFrame:
    """Its last six columns become words."""
    words = np.array(["none", "low", "middling", "high", "extreme"])
    return X.assign(
        **{name: words[(X[name] + 2.5).clip(0, 4).astype(int)] for name in X.columns[-6:]}
    )


def commands() -> None:
    # As pip does when it installs a wheel.
    compileall.compile_dir(Path(instil.__file__).parent, quiet=1)
    X, y, rules = labelled("small")
    X.assign(label=y).to_csv("table.csv", index=False)
    Path("rules.pl").write_text(rules, encoding="utf-8")
    command(f"fit {DATA} --out model")
    importing = partial(subprocess.run, [sys.executable, "-c", "import pandas"], check=True)
    for arguments in ("predict model table.csv", "export model --out model.onnx"):
        compare(f"instil {arguments}", partial(command, arguments), importing)


def reading() -> None:
    tall, wide = (labelled(shape)[0] for shape in ("tall", "wide"))
    for name, table in {"Tall": tall, "Wide": wide, "Tall, with text": with_text(tall)}.items():
        table.to_csv("table.csv", index=False)
        compare(name, partial(instil.read_table, "table.csv"), partial(pd.read_csv, "table.csv"))


def predicting() -> None:
    from catboost import CatBoostClassifier

    numbers, y, rules = labelled("tall")
    for name, X in {"numbers": numbers, "numbers and text": with_text(numbers)}.items():
        model = instil.RuleClassifier(rules, random_state=0).fit(X[:3000], y[:3000])
        words = X.select_dtypes("str").columns.tolist()
        peer = CatBoostClassifier(verbose=0, cat_features=words).fit(X[:3000], y[:3000])
        for count, most in ((1, 200), (1_000_000, 3)):
            rows = X.sample(count, replace=True, random_state=0)
            with threadpool_limits(1):
                theirs = partial(peer.predict, rows, thread_count=1)
                compare(f"{count:,} of {name}", partial(model.predict, rows), theirs, most)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (commands, reading, predicting):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part()
