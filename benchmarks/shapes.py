"""Seconds for every feature on made-up tables and theories of awkward shapes.

Name shapes or features to run only those, and `--command` to go through the command line.
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import scikit_learn_network, seconds

import instil

Shape = tuple[pd.DataFrame, list[str]]
BOXES = ["class(1) :- x0 > 0.3, x1 < 0.8.", "class(1) :- x2 > 1.", "class(0) :- \\+ class(1)."]


def numbers(rows: int, columns: int) -> pd.DataFrame:
    cells = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    return pd.DataFrame(cells).add_prefix("x")


def many_classes() -> Shape:
    band = "{0} / 4 - 1.5 < x{1} =< {0} / 4 - 1.25".format
    rules = [f"class({k}) :- {band(k % 12, 0)}, {band(k // 12, 1)}." for k in range(144)]
    return numbers(10_000, 20), rules


def many_categories() -> Shape:
    X, random = numbers(20_000, 3), np.random.default_rng(0)
    codes = {
        f"c{n}": np.char.add("v", (random.zipf(1.3, len(X)) % 3000).astype(str)) for n in range(10)
    }
    return X.assign(**codes), ["class(1) :- c0 in [v1, v3, v9], c1 \\= v2.", *BOXES[1:]]


def deep_theory() -> Shape:
    steps = [
        f"h{n + 1} :- h{n}{',;'[n % 2]} x{n % 20} > {(-2, 2)[n % 2] + n / 1e4}." for n in range(300)
    ]
    return numbers(2000, 20), ["h0 :- x0 > 0.", *steps, "class(1) :- h300, x1 > 0.", BOXES[2]]


def many_rules() -> Shape:
    random = np.random.default_rng(0)
    tests = [f"x{random.integers(20)} > {random.normal() + 1:.3f}" for _ in range(4000)]
    rules = [f"class({n % 2}) :- {', '.join(tests[n::1000])}." for n in range(1000)]
    return numbers(2000, 20), [":- ordered.", *rules]


SHAPES: dict[str, Callable[[], Shape]] = {
    "small": lambda: (numbers(200, 5), BOXES),
    "tall": lambda: (numbers(300_000, 10), BOXES),
    "wide": lambda: (numbers(2000, 2000), BOXES),
    "classes": many_classes,
    "categories": many_categories,
    "deep": deep_theory,
    "rules": many_rules,
}
DATA = "table.csv --rules rules.pl --target label"
COMMANDS = {
    "help": "--help",
    "check": f"check {DATA}",
    "fit": f"fit {DATA} --out model",
    "predict": "predict model table.csv",
    "explain": "predict model few.csv --explain",
    "extract": "extract model table.csv",
    "draft": "extract table.csv --target label --task classification",
    "export": "export model --out model.onnx",
    "study": f"study {DATA} --degrade flip=0.2 --repeats 2 --out study --overwrite",
    "score": "score study/runs.csv --out study --overwrite",
}


def labelled(shape: str) -> tuple[pd.DataFrame, pd.Series, str]:
    """By the rules, with one label in twenty replaced."""
    X, lines = SHAPES[shape]()
    classes = range(144 if shape == "classes" else 2)
    rules, random = "\n".join(lines), np.random.default_rng(1)
    guesses = random.choice(classes, len(X))
    y = instil.RuleClassifier(rules, method="rules").fit(X, guesses).predict(X)
    return X, pd.Series(np.where(random.random(len(X)) < 0.05, guesses, y), name="label"), rules


def in_python(X: pd.DataFrame, y: pd.Series) -> dict[str, Callable[[], Any]]:
    theory = instil.Theory.read("rules.pl")
    model = instil.RuleClassifier(theory, random_state=0)
    peer = scikit_learn_network()
    study = {"degrade": {"flip": [0.2]}, "repeats": 2, "progress": False}
    return {
        "read": lambda: instil.read_table("table.csv"),
        "pandas read": lambda: pd.read_csv("table.csv"),
        "check": lambda: instil.Theory.read("rules.pl").check(X, y, task="classification"),
        "fit": lambda: model.fit(X, y),
        "MLP fit": lambda: peer.fit(X, y),
        **{
            method: partial(instil.RuleClassifier(theory, method=method, random_state=0).fit, X, y)
            for method in ("plain", "kins", "kill", "kbann")
        },
        "predict": lambda: model.predict(X),
        "MLP predict": lambda: peer.predict(X),
        "explain": lambda: model.explain(X[:2000]),
        "save, load": lambda: (model.save("model"), instil.load("model")),
        "extract": lambda: instil.extract(model, X),
        "draft": lambda: instil.draft(X, y, task="classification"),
        "export": lambda: model.export("model.onnx"),
        "study": lambda: instil.study(X, y, theory, **study),
    }


def command(arguments: str) -> None:
    program = Path(sys.executable).with_name("instil")
    subprocess.run([program, *arguments.split()], check=True, capture_output=True)


def main(chosen: set[str]) -> None:
    warnings.simplefilter("ignore")
    # Public names are imported on first use, which must not be timed.
    for name in instil.__all__:
        getattr(instil, name)
    for shape in [name for name in SHAPES if name in chosen] or SHAPES:
        X, y, rules = labelled(shape)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            X.assign(label=y).to_csv("table.csv", index=False)
            X[:2000].to_csv("few.csv", index=False)
            Path("rules.pl").write_text(rules, encoding="utf-8")
            commands = {name: partial(command, text) for name, text in COMMANDS.items()}
            features = commands if "--command" in chosen else in_python(X, y)
            print(f"\n{shape}:", end=" ")
            for name in [name for name in features if name in chosen] or features:
                print(f"{name} {seconds(features[name]):.2f}", end=", ", flush=True)


if __name__ == "__main__":
    main(set(sys.argv[1:]))
