import itertools
import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings, strategies as st
from knowledge.random_theories import CLASSES, GAPPY, programs, text_of
from sklearn.model_selection import StratifiedKFold
from support import bind

import instil
from instil import KBANN, RuleClassifier, Theory
from instil.methods.kbann.counting import clustered

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

BITS = pd.DataFrame(itertools.product([0, 1], repeat=7), columns=[*"abcdefg"])


@given(st.lists(st.integers(1, 6), max_size=7), st.integers(-1, 25))
def test_counting_rules_equal_the_threshold_unit(weights, threshold):
    weights, rows = np.array(weights, dtype=float), BITS.to_numpy()[:, : len(weights)]
    unit = clustered(weights, threshold + 0.5)
    counts = np.reshape([rows[:, each].sum(1) for each in unit.clusters], (-1, len(rows))).T
    fires = np.any([np.zeros(128), *((counts >= way).all(1) for way in unit.alternatives())], 0)
    assert (fires == (rows @ weights > threshold)).all()


@settings(max_examples=50)
@given(programs())
def test_an_untrained_network_gives_an_equivalent_theory(program):
    knowledge = bind(text_of(program), GAPPY, classes=CLASSES)
    found = instil.extract(KBANN().inject(knowledge), GAPPY.sample(8, random_state=0))
    again = bind(str(found), GAPPY, classes=CLASSES)
    pd.testing.assert_frame_equal(again.truth(GAPPY), knowledge.truth(GAPPY))


@pytest.mark.parametrize("name", ["iris", "wdbc", "bcw", "splice", "promoters", "census", "poker"])
def test_so_do_the_built_in_theories(public_data, name):
    X, y, theory = instil.load_dataset(name)
    knowledge = theory.bind(X, y)
    found = instil.extract(KBANN().inject(knowledge), X[:20])
    again = Theory.parse(str(found)).bind(X, y)
    pd.testing.assert_frame_equal(again.truth(X), knowledge.truth(X))


def test_the_rules_come_from_the_weights():
    """Towell and Shavlik's example, set by hand."""
    knowledge = bind("hit :- a, b, c, d, e, f, g.", BITS)
    network = KBANN(hidden={}).inject(knowledge)
    weights, biases, _ = network.blocks
    with torch.no_grad():
        weights.change[0, -7:] = torch.tensor([6.2, 6.1, 6.0, 1.2, 1.2, 1.0, 1.0]) - 4
        biases.change[0] = -10.9 - biases.initial[0]
        biases.change[1] = -biases.initial[1]
    found = instil.extract(network, BITS)
    assert list(map(str, found.clauses)) == [
        "class(hit) :- 2 of (a, b, c).",
        "class(miss) :- true.",
    ]
    assert found.fidelity == 1


def test_training_mends_a_count_and_a_threshold():
    X = pd.DataFrame(np.random.default_rng(0).integers(10, size=(1500, 5)), columns=[*"abcde"])
    y = np.where((X[[*"abcd"]] > [4, 4, 4, 6]).sum(axis=1) >= 2, "hit", "miss")
    rules = "hit :- 3 of (a > 4, b > 4, c > 4, d > 4). miss :- \\+ hit."
    model = RuleClassifier(rules, method="kbann", random_state=0).fit(X, y)
    found = instil.extract(model, X)
    assert re.search(r"class\(hit\) :- 2 of \(a > 4, b > 4, c > 4, d > [56]\)", str(found))
    assert (found.predict(X) == model.predict(X)).all()
    assert instil.extract(model, X, max_rules=2).rules == 2


def test_promoters(public_data):
    X, y, theory = instil.load_dataset("promoters")
    hits = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = RuleClassifier(theory, method="kbann", random_state=0).fit(X.iloc[train], y[train])
        hits += list(instil.extract(model, X.iloc[train]).predict(X.iloc[test]) == y[test])
    assert theory.check(X, y).accuracy == 0.5
    assert np.mean(hits) >= 0.85
