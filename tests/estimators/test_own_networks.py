import copy
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import TWO_BOXES, descend, mlp, two_boxes
from torch import nn

import instil
from instil import KILL, KINS, Concepts, InstilError, RuleClassifier, RuleRegressor, Theory

X, Y = two_boxes(300)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.out = nn.GRU(2, 4, batch_first=True), nn.Linear(4, 2)

    def forward(self, x):
        return self.out(self.rnn(x.unflatten(1, (3, 2)))[0][:, -1])


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.block, self.out = mlp(6, 6, 6), nn.Linear(6, 1)

    def forward(self, x):
        return self.out(x + self.block(x)).sigmoid()


NETWORKS = {
    "normed": lambda: nn.Sequential(
        nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Dropout(0.1), nn.Linear(8, 2)
    ),
    "residual": Residual,
    "convolutional": lambda: nn.Sequential(
        nn.Unflatten(1, (1, 6)), nn.Conv1d(1, 3, 3), nn.Flatten(), nn.Linear(12, 2)
    ),
    "recurrent": Recurrent,
}
# The networks see none of the columns that decide the label.
BLIND = {"inputs": [*"efghij"], "epochs": 12, "learning_rate": 0.03}


@pytest.mark.parametrize("name", NETWORKS)
def test_rules_on_side_columns_reach_any_network_which_then_saves(name, tmp_path):
    network = NETWORKS[name]()
    weights = copy.deepcopy(network.state_dict())
    model = RuleClassifier(TWO_BOXES, method=KINS(), network=network, random_state=0, **BLIND).fit(
        X, Y
    )
    assert model.score(*two_boxes(300, seed=1)) > 0.9
    torch.testing.assert_close(network.state_dict(), weights, atol=0, rtol=0)
    model.save(tmp_path / "model")
    with pytest.raises(InstilError, match=r"instil\.load\(path, network="):
        instil.load(tmp_path / "model")
    with pytest.raises(InstilError, match="do not fit this network"):
        instil.load(tmp_path / "model", network=mlp(6, 2))
    loaded = instil.load(tmp_path / "model", network=NETWORKS[name]())
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", NETWORKS)
def test_such_a_network_goes_into_a_study(name):
    options = {"methods": ["kins"], "degrade": [], "repeats": 2, "jobs": 1, "progress": False}
    result = instil.study(
        X, Y, Theory.parse(TWO_BOXES), network=lambda *_: NETWORKS[name](), **options, **BLIND
    )
    assert result.scores["difference"].iloc[1] > 0.1


def test_a_trained_regressor_is_kept_and_an_untrained_one_is_rescaled():
    y = 5000 + 1000 * X.a
    trained = nn.Linear(10, 1)
    trained.load_state_dict({"weight": 1000 * torch.eye(1, 10), "bias": torch.tensor([5000.0])})
    kept = RuleRegressor(
        method="kins", network=trained, scale=False, epochs=1, learning_rate=1e-6
    ).fit(X, y)
    assert kept.score(X, y) > 0.999999
    fresh = RuleRegressor(
        method="kins", network=nn.Linear(10, 1), epochs=30, learning_rate=0.03, random_state=0
    )
    assert fresh.fit(X, y).score(X, y) > 0.99


def test_a_network_reads_its_inputs_in_the_order_listed():
    knowledge = Theory.parse(TWO_BOXES).bind(X, Y, inputs=["j", "a"], scale=False)
    np.testing.assert_allclose(knowledge.inputs(X), X[["j", "a"]], rtol=1e-6)


def test_a_network_of_the_wrong_size_is_refused_before_training():
    with pytest.raises(InstilError, match=r"float32 \[rows, 10\]"):
        RuleClassifier(TWO_BOXES, network=mlp(3, 2)).fit(X, Y)


class Seeing(nn.Module):
    def __init__(self):
        super().__init__()
        self.concepts, self.out = nn.Linear(10, 2), nn.Linear(10, 2)

    def forward(self, x):
        self.concepts(x)
        return self.out(x)


def exclusive_or(rows, seed):
    table, _ = two_boxes(rows, seed)
    return table, pd.Series(np.where((table.a > 0) ^ (table.b > 0), "odd", "even"))


PARITY = "odd :- left, \\+ right ; right, \\+ left.  even :- \\+ odd."


def test_rules_read_concepts_that_the_network_predicts():
    """A linear output cannot learn parity, so it must come through the rules."""
    table, y = exclusive_or(400, 0)
    told = table.assign(left=table.a > 0, right=(table.b > 0).where(table.index < 200))
    model = RuleClassifier(
        PARITY,
        method=Concepts(KINS(at="out"), layer="concepts"),
        network=Seeing(),
        concepts=["left", "right"],
        epochs=15,
        learning_rate=0.05,
        random_state=0,
    ).fit(told, y)
    unseen, labels = exclusive_or(400, 1)
    assert model.score(unseen, labels) > 0.9
    lying = unseen.assign(left=unseen.a < 0, right=True)
    assert np.array_equal(model.predict_proba(lying), model.predict_proba(unseen))


def test_labels_alone_train_the_concepts_through_the_rules():
    table, _ = two_boxes(200)
    y = np.where((table.a > 0) & (table.b > 0), "p", "q")
    knowledge = Theory.parse("p :- left, right.").bind(table, y, concepts=["left", "right"])
    network = Seeing()
    educated = Concepts(KINS(at="out"), "concepts").inject(network, knowledge)
    x, facts = knowledge.inputs(table), knowledge.encode(table)
    torch.testing.assert_close(educated(x, facts), network(x))
    descend(educated, x, knowledge.labels(y), facts, steps=5)
    assert not torch.equal(educated.concept_logits(x, facts), network.concepts(x))
    assert (
        Concepts(KILL(), "concepts").inject(network, knowledge).loss(x, knowledge.labels(y), facts)
        > 0
    )


@pytest.mark.parametrize("rules", ["p :- left + a > 1.", ":- p, left."])
def test_concepts_stand_only_as_goals_of_rules(rules):
    with pytest.raises(InstilError, match="concept"):
        Theory.parse(rules).bind(X, Y, concepts=["left"])


def test_the_digits_example(capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/digits.py")
    accuracy = example["compare"](repeats=1)
    assert accuracy["side columns"] > accuracy["plain"] > 0.5
    assert accuracy["concepts"] > 0.5
