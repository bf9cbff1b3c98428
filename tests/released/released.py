"""The calls that made the stored files beside this one, with version 0.1.0."""

from pathlib import Path

import numpy as np
import pandas as pd
from torch import nn

import instil

HERE = Path(__file__).parent
RULES = """
refer :- age >= 60 ; smoker, bmi > 28.
approve :- \\+ refer.
:- approve, age < 21.
"""
DOSES = "dose(Y) :- Y is 0.5 * age.  :- dose(Y), Y > 60."


def table():
    rows = pd.read_csv(HERE / "rows.csv")
    return rows.drop(columns=["decision", "dose"]), rows["decision"], rows["dose"]


def study(out, **changes):
    names = ["rules", "kins", "kbann", "anchor", "logistic"]
    own = {"both": instil.KILL(direction="both")}
    options = {
        "methods": {name: name for name in names} | own,
        "degrade": {"drop": [0.5], "rules": [0.5]},
        "repeats": 2,
        "jobs": 1,
        "progress": False,
    }
    X, y, _ = table()
    return instil.study(X, y, instil.Theory.parse(RULES), out=out, **options | changes)


def paper_study():
    degrade = {"drop": [0.5, 0.9], "noise": [1.0], "flip": [0.36]}
    X, y, _ = table()
    theory = instil.Theory.parse(RULES)
    options = {"preset": "paper", "degrade": degrade, "repeats": 3, "jobs": 1, "progress": False}
    return instil.study(X, y, theory, **options)


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, 1), nn.Linear(1, outputs))


class Doubtful(nn.Module):
    def __init__(self, network, knowledge):
        super().__init__()
        self.educated = instil.KINS().inject(network, knowledge)

    def forward(self, x, facts):
        return self.educated(x, facts)

    def loss(self, x, y, facts):
        return nn.functional.cross_entropy(self(x, facts), y, label_smoothing=0.1)


class Smoothing:
    def inject(self, network, knowledge):
        return Doubtful(network, knowledge)


# For each model: its settings, and those that loading needs again.
MODELS = {
    "plain": ({"method": "plain"}, {}),
    "trusting": ({"method": "anchor-trusting", "logic": "product"}, {}),
    "anchor-no-theory": ({"theory": None}, {}),
    "anchor-own-network": ({}, {"network": network}),
    "anchor-own-network-regressor": ({"theory": DOSES}, {"network": network}),
    "kill-regressor": ({"theory": DOSES, "method": "kill"}, {}),
    "own-injector": ({}, {"method": Smoothing()}),
    "concepts": (
        {
            "theory": "refer :- frail ; age >= 60.",
            "method": instil.Concepts(instil.KINS(at="3"), layer="2"),
            "concepts": ["frail"],
        },
        {"network": network},
    ),
    "anchor-concepts": (
        {
            "theory": "refer :- frail ; age >= 60.",
            "method": instil.Concepts(instil.Anchor(), layer="2"),
            "concepts": ["frail"],
        },
        {"network": network},
    ),
}


def outputs(model, X):
    return np.asarray(getattr(model, "predict_proba", model.predict)(X))
