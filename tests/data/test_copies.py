import numpy as np
import pandas as pd
import pytest
from support import TWO_BOXES, two_boxes

import instil
from instil.data.copies import with_copies_grouped

X, Y = two_boxes(150)


def groups_of(table, y):
    return with_copies_grouped(instil.Theory.parse("p :- a > 0.").bind_rows(table, y)[1]).groups


def test_repeated_measurements_are_copies():
    rows = np.random.default_rng(0).integers(150, size=400)
    groups = groups_of(X.iloc[rows], Y.iloc[rows])
    assert pd.factorize(groups)[0].tolist() == pd.factorize(rows)[0].tolist()


@pytest.mark.parametrize("columns", [2, 6])
def test_rows_that_are_equal_by_chance_are_not(columns):
    assert groups_of((X.iloc[:, :columns] > 0).astype(int), Y) is None


def test_nor_are_the_few_that_chance_gives_among_many_possible_rows():
    table = pd.DataFrame(np.random.default_rng(0).integers(10, size=(1500, 5)), columns=[*"abcde"])
    assert table.duplicated().any()
    assert groups_of(table, np.resize(Y, 1500)) is None


class Memory(instil.Method):
    """Right exactly on the rows that it has seen."""

    def fit(self, training_sets, settings):
        for training in training_sets:
            seen = dict(
                zip(map(bytes, training.sample.values), training.sample.labels, strict=True)
            )
            yield Recall(training.knowledge, seen)


class Recall(instil.Predictor):
    def __init__(self, knowledge, seen):
        super().__init__(knowledge)
        self.seen = seen

    def unconstrained(self, values):
        return np.eye(2)[[self.seen.get(bytes(row), 0) for row in values]]


@pytest.mark.parametrize(("preset", "leaks"), [("default", False), ("paper", True)])
def test_a_study_tests_on_no_copy_of_a_training_row(preset, leaks):
    rows = np.arange(150).repeat(4)
    methods = {"plain": "rules", "memory": Memory()}
    options = {"degrade": [], "repeats": 2, "jobs": 1, "progress": False, "preset": preset}
    theory = instil.Theory.parse(TWO_BOXES)
    runs = instil.study(X.iloc[rows], Y.iloc[rows], theory, methods=methods, **options).runs
    recall = runs.query("method == 'memory'")["balanced_accuracy"]
    assert (recall > 0.9).all() if leaks else (recall == 0.5).all()


@pytest.mark.parametrize("method", ["anchor", "plain"])
def test_copies_of_noise_earn_no_confidence(method):
    noise = np.random.default_rng(0).choice(["p", "q"], 150)
    model = instil.RuleClassifier(method=method, random_state=0).fit(X, noise, np.full(150, 6))
    assert np.abs(model.predict_proba(two_boxes(500, seed=1)[0]) - 0.5).mean() < 0.15
