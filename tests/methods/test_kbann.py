import itertools
import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from support import TWO_BOXES, bind, descend, mlp, two_boxes

from instil import KBANN, InstilError, RuleClassifier, Theory, load, load_dataset


def assert_equals_the_rules(knowledge, X, **settings):
    logits = KBANN(**settings).inject(knowledge)(knowledge.inputs(X), knowledge.encode(X))
    assert ((logits > 0).numpy() == knowledge.truth(X).to_numpy()).all()


def bits(count):
    return pd.DataFrame(itertools.product([0, 1], repeat=count)).add_prefix("x")


@pytest.mark.parametrize("name", ["wdbc", "iris", "bcw", "splice", "census"])
@pytest.mark.parametrize("hidden", [None, {1: 5}])
def test_untrained_it_equals_the_built_in_rules(public_data, name, hidden):
    X, y, theory = load_dataset(name)
    assert_equals_the_rules(theory.bind(X, y), X, hidden=hidden)


def test_a_deep_theory_can_be_copied_and_pickled():
    steps = [f"h{n + 1} :- h{n}{',;'[n % 2]} x > {n}." for n in range(300)]
    knowledge = bind(" ".join(["h0 :- x < 9.", *steps, "hit :- h300."]), {"x": [0.5, 400]})
    network = pickle.loads(pickle.dumps(deepcopy(KBANN().inject(knowledge))))
    X = pd.DataFrame({"x": [0.5, 400]})
    assert (network(knowledge.inputs(X), knowledge.encode(X))[:, 0] > 0).tolist() == [False, True]


def test_untrained_it_equals_the_rules_however_near_a_threshold():
    X, y = two_boxes(500)
    X.loc[:3, "a"] = [0.3, np.nextafter(0.3, 1), np.nextafter(0.3, 0), 1e12]
    assert_equals_the_rules(Theory.parse(TWO_BOXES).bind(X, y), X)


def test_an_and_of_six_one_literal_helpers():
    helpers = " ".join(f"h{n} :- x{n}." for n in range(6))
    assert_equals_the_rules(bind(f"{helpers} hit :- h0, h1, h2, h3, h4, h5.", bits(6)), bits(6))


def test_an_or_of_26_near_missed_clauses():
    X = pd.DataFrame(np.vstack([np.tile([1, 0], 26), np.eye(52) + np.tile([1, 0], 26)]).clip(0, 1))
    X = X.add_prefix("x")
    rules = " ".join(f"hit :- x{2 * n}, x{2 * n + 1}." for n in range(26))
    assert_equals_the_rules(bind(rules, X), X)


def test_six_of_ten_fires_at_six_with_the_traditional_weight():
    X = bits(10)
    knowledge = bind(f"hit :- 6 of ({', '.join(X)}). miss :- x0.", X)
    logits = KBANN().inject(knowledge)(knowledge.inputs(X), knowledge.encode(X))
    np.testing.assert_allclose(logits[:, 0].detach(), 4 * (X.sum(axis=1) - 5.5), atol=0.01)


@pytest.mark.parametrize("omega", [0.5, 4, np.int64(9)])
def test_a_given_omega_is_the_weight_of_every_link(omega):
    X = bits(4)
    knowledge = bind("hit :- x0, x1. hit :- x2, \\+ x3.", X)
    logits = KBANN(hidden={}, omega=omega).inject(knowledge)(
        knowledge.inputs(X), knowledge.encode(X)
    )
    clauses = expit(omega * (X.x0 + X.x1 - 1.5)) + expit(omega * (X.x2 - X.x3 - 0.5))
    np.testing.assert_allclose(logits[:, 0].detach(), omega * (clauses - 0.5), atol=0.01)


def test_five_near_misses_fire_an_or_at_the_traditional_omega_but_not_by_default():
    X = pd.DataFrame([[1, 0] * 5, [0, 1] * 5]).add_prefix("x")
    knowledge = bind(" ".join(f"hit :- x{2 * n}, x{2 * n + 1}." for n in range(5)), X)
    given = knowledge.inputs(X), knowledge.encode(X)
    traditional, default = (KBANN(omega=each).inject(knowledge)(*given) for each in (4, None))
    assert traditional[0, 0].sigmoid().item() == pytest.approx(0.595, abs=0.002)
    assert default[0, 0] < 0


@pytest.mark.parametrize("omega", [0, -4, np.nan, np.inf, "4", True, [4]])
def test_omega_is_a_positive_number(omega):
    with pytest.raises(InstilError, match="omega must be a number above 0"):
        KBANN(omega=omega)


def test_a_model_file_keeps_its_omega(tmp_path):
    X, y = two_boxes(60)
    model = RuleClassifier(TWO_BOXES, method=KBANN(omega=2), epochs=2, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_the_loss_is_cross_entropy_per_output_and_the_regulariser():
    X, y = two_boxes(50)
    knowledge = Theory.parse(TWO_BOXES).bind(X, y)
    x, labels, facts = knowledge.inputs(X), knowledge.labels(y), knowledge.encode(X)
    educated = KBANN(regularisation=0.1).inject(knowledge)
    descend(educated, x, labels, facts, steps=10)
    errors = torch.nn.functional.binary_cross_entropy_with_logits(
        educated(x, facts), torch.eye(2)[labels], reduction="sum"
    )
    moved = torch.cat([(block() - block.initial).flatten() for block in educated.blocks])
    expected = errors / 50 + 0.1 * (moved**2 / (1 + moved**2)).sum()
    torch.testing.assert_close(educated.loss(x, labels, facts), expected)


def test_fixed_rules_get_no_links_noise_or_updates():
    X, y = two_boxes(200)
    knowledge = Theory.parse("box ::- a > 1, b < 0. p ::- box ; c > 1. q :- \\+ box, e > 0.").bind(
        X, y
    )
    x, facts = knowledge.inputs(X), knowledge.encode(X)
    educated = KBANN(hidden={1: 2}).inject(knowledge)
    descend(educated, x, knowledge.labels(y), facts, weight_decay=0.5)
    logits = educated(x, facts)
    assert logits[:, 0].tolist() == (4 * knowledge.truth(X)["p"] - 2).tolist()
    assert len(logits[:, 1].unique()) > 100


def test_it_takes_no_network():
    with pytest.raises(InstilError, match="builds its own"):
        KBANN().inject(mlp(1, 2), bind("hit :- x0.", bits(1)))
