"""On generated data, over ten seeds, with the default training."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import ttest_rel
from support import TWO_BOXES, two_boxes

from instil import KBANN, KILL, KINS, Theory
from instil.engine.settings import Settings
from instil.methods.interface import TrainingSet
from instil.methods.plain import Plain

SEEDS = range(10)


def fitted(injector, rules, tables):
    bound = [Theory.parse(rules).bind_rows(X, y, classes=["p", "q"]) for X, y in tables]
    settings = Settings.suited_to(len(tables[0][0]))
    trials = [
        TrainingSet(sample, knowledge, seed) for seed, (knowledge, sample) in enumerate(bound)
    ]
    return list(injector.fit(trials, settings))


def predictions(injector, rules, tables, X):
    predictors = fitted(injector, rules, tables)
    return np.array(
        [each.outputs(each.knowledge.schema.values(X)).argmax(1) for each in predictors]
    )


@pytest.mark.parametrize("injector", [KINS(), KBANN()], ids=repr)
def test_a_misplaced_threshold_moves_to_the_true_one(injector):
    """The rule says a > 0.8, and the labels follow a > 0.3."""
    tables = [two_boxes(600, seed) for seed in SEEDS]
    sweep = pd.DataFrame({"a": np.linspace(-1, 2, 301)}).assign(**dict.fromkeys("bcdefghij", 0.0))
    found = []
    for predictor in fitted(injector, TWO_BOXES.replace("0.3", "0.8"), tables):
        with torch.no_grad():
            truth = predictor.module.signals(predictor.knowledge.encode(sweep))[:, 0]
        found.append(sweep.a[(truth > 0.5).float().argmax().item()])
    print(np.round(found, 2))
    assert np.mean(found) == pytest.approx(0.3, abs=0.1)
    assert np.abs(np.array(found) - 0.3).max() < 0.2


def test_kill_leaves_fewer_violations_on_held_out_rows():
    tables = [two_boxes(150, seed) for seed in SEEDS]
    for seed, (_, y) in enumerate(tables):
        flipped = np.random.default_rng(seed).random(len(y)) < 0.15
        y[flipped] = y[flipped].map({"p": "q", "q": "p"})
    X, _ = two_boxes(2000, seed=99)
    fires = (X.a > 0.3) & (X.b < 0.8)
    plain, kill = (
        predictions(injector, "p :- a > 0.3, b < 0.8.", tables, X[fires]).mean(axis=1)
        for injector in (Plain(), KILL())
    )
    print(plain.mean(), kill.mean())
    assert ttest_rel(kill, plain, alternative="less").pvalue < 0.01


@pytest.mark.parametrize("injector", [KINS(), KILL(), KBANN()], ids=repr)
@pytest.mark.slow
def test_right_rules_and_thirty_rows_beat_plain(injector):
    tables = [two_boxes(30, seed) for seed in SEEDS]
    X, y = two_boxes(2000, seed=99)
    plain, educated = (
        (predictions(each, TWO_BOXES, tables, X) == (y == "q").to_numpy()).mean(axis=1)
        for each in (Plain(), injector)
    )
    print(plain.mean(), educated.mean())
    assert ttest_rel(educated, plain, alternative="greater").pvalue < 0.01
