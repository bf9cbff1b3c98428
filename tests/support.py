"""Small tables and shortcuts that several test files use."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch

from instil import InstilError, Theory, load

TWO_BOXES = """
p :- a > 0.3, b < 0.8.
p :- c > 1, d > -0.5.
q :- \\+ p.
"""


def two_boxes(rows, seed=0):
    """Ten normal columns, labelled exactly by `TWO_BOXES`."""
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 10)), columns=[*"abcdefghij"])
    inside = (X.a > 0.3) & (X.b < 0.8) | (X.c > 1) & (X.d > -0.5)
    return X, pd.Series(np.where(inside, "p", "q"), name="label")


def bind(rules, X, classes=("hit", "miss"), **options):
    X = pd.DataFrame(X)
    y = pd.Series([classes[row % len(classes)] for row in range(len(X))], name="label")
    return Theory.parse(rules, **options).bind(X, y, classes=classes)


def holds(body, X, helpers="", logic="exact"):
    """The truth of one rule's body on each row."""
    knowledge = bind(f"{helpers}\nhit :- {body}.", X)
    return knowledge.truth(pd.DataFrame(X), logic)["hit"].tolist()


def complaint(rules, X, **options):
    with pytest.raises(InstilError) as caught:
        bind(rules, X, **options)
    return str(caught.value)


def mlp(*sizes):
    layers = []
    for inputs, outputs in pairwise(sizes):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def descend(educated, x, y, facts, steps=50, rate=0.02, **options):
    """A user's own loop."""
    optimiser = torch.optim.AdamW(educated.parameters(), rate, **{"weight_decay": 0, **options})
    for _ in range(steps):
        optimiser.zero_grad()
        educated.loss(x, y, facts).backward()
        optimiser.step()


def run_onnx(session, table):
    def cells(name, kind):
        if "string" in kind:
            return table[name].astype(object).fillna("").to_numpy(object)
        return table[name].to_numpy(float)

    return session.run(None, {i.name: cells(i.name, i.type) for i in session.get_inputs()})[0]


def exported(model, folder):
    """The model's ONNX form, as a function of a table."""
    import onnxruntime

    model.export(folder / "model.onnx")
    return partial(run_onnx, onnxruntime.InferenceSession(folder / "model.onnx"))


def reloaded(model, folder):
    model.save(folder / "model.instil")
    return load(folder / "model.instil")
