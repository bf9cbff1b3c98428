"""Anchor on generated problems, whose rules and wrong labels are known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from released.released import outputs
from sklearn.tree import DecisionTreeClassifier
from support import TWO_BOXES, mlp, two_boxes
from torch import nn

import instil
from instil import Anchor, InstilNotice, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

X, Y = two_boxes(600)
TEST = two_boxes(3000, seed=1)
OTHER = {"p": "q", "q": "p"}


def flipped(share, among=Y.index):
    rows = np.random.default_rng(0).choice(among, round(share * len(among)), replace=False)
    return Y.mask(Y.index.isin(rows), Y.map(OTHER)), set(rows)


def fitted(rules, y=Y, X=X, **settings):
    return RuleClassifier(rules, random_state=0, **settings).fit(X, y)


def test_before_any_data_it_predicts_by_the_rules():
    knowledge = Theory.parse(TWO_BOXES).bind(X, Y)
    logits = Anchor().inject(mlp(10, 8, 2), knowledge)(knowledge.inputs(X), knowledge.encode(X))
    assert torch.equal(logits.argmax(1), knowledge.labels(Y))


def test_by_default_it_predicts_the_recorded_label_and_bounds_the_share_of_wrong_ones():
    y, wrong = flipped(0.3)
    model = fitted(TWO_BOXES, y)
    assert model.score(*TEST) > 0.99
    assert model.predict_proba(TEST[0]).max(axis=1).mean() == pytest.approx(0.7, abs=0.05)
    assert not model.denoised_
    assert 0.3 - 0.03 < model.wrong_label_share_ < 0.4
    assert len(wrong ^ set(model.suspects_.index)) < 0.1 * len(wrong)


def test_denoising_finds_the_wrong_labels_and_their_share(tmp_path):
    y, wrong = flipped(0.3)
    model = fitted(TWO_BOXES, y, method="anchor-denoising")
    assert model.predict_proba(TEST[0]).max(axis=1).mean() > 0.95
    assert model.score(*TEST) > 0.99
    assert model.wrong_label_share_ == pytest.approx(0.3, abs=0.03)
    assert len(wrong ^ set(model.suspects_.index)) < 0.1 * len(wrong)
    assert (model.trust_["trust"] > 0.75).all()
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        instil.load(tmp_path / "model").trust_, model.trust_, check_dtype=False
    )


def test_one_sided_noise():
    y, _ = flipped(0.5, among=Y.index[Y == "p"])
    assert fitted(TWO_BOXES, y, method="anchor-denoising").score(*TEST) > 0.98


def test_only_the_trusting_form_reads_labels_that_are_worse_than_chance():
    y, _ = flipped(0.9)
    assert fitted(TWO_BOXES, y, method="anchor-trusting").score(*TEST) > 0.99
    assert fitted(TWO_BOXES, y).score(*TEST) < 0.3


@pytest.mark.parametrize(
    ("rules", "bad_lines"),
    [
        ("p :- e > 0.3, f < 0.8.\nq :- g > 0, h > -0.5.", [1, 2]),
        ("p :- a > 0.3, b < 0.8.\nq :- c > 1, d > -0.5.", [2]),
        ("q :- a > 0.3, b < 0.8 ; c > 1, d > -0.5.\np :- \\+ q.", [1, 2]),
    ],
    ids=["random", "half wrong", "inverted"],
)
def test_bad_rules_do_no_harm_and_are_named(rules, bad_lines):
    with pytest.warns(InstilNotice, match=f"line {bad_lines[0]} is doubtful"):
        model = fitted(rules)
    plain = fitted(rules, method="plain").score(*TEST)
    twin = fitted(rules, method="anchor-no-rules").score(*TEST)
    assert model.score(*TEST) > max(plain, twin) - 0.01
    assert model.trust_.query("remark != ''")["line"].tolist() == bad_lines


def test_rules_grown_on_the_training_rows_are_not_trusted_too_far():
    X, y, _ = instil.load_dataset("wdbc")
    scores = []
    for seed in range(3):
        training = X.sample(300, random_state=seed).index
        rows, rest = (X.loc[training], y[training]), (X.drop(training), y.drop(training))
        tree = DecisionTreeClassifier(random_state=0).fit(*rows)

        def clauses(node, tests, nodes=tree.tree_, labels=tree.classes_):
            if nodes.feature[node] < 0:
                return f"{labels[nodes.value[node].argmax()]} :- {', '.join(tests)}.\n"
            test = f"{X.columns[nodes.feature[node]]} =< {nodes.threshold[node]}"
            left = clauses(nodes.children_left[node], [*tests, test])
            return left + clauses(nodes.children_right[node], [*tests, f"\\+ {test}"])

        scores.append([fitted(clauses(0, []), rows[1], rows[0]).score(*rest), tree.score(*rest)])
    anchor, rules = np.mean(scores, axis=0)
    assert anchor > rules + 0.02


def test_exact_rules_give_classes_that_training_never_saw(public_data):
    X, y, theory = instil.load_dataset("poker")
    rows = y.index[y.cat.codes < 7][:1000]
    assert fitted(theory, y[rows], X.loc[rows]).predict(X).tolist() == y.tolist()


def test_on_a_users_own_network():
    network = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2), nn.Softmax(1))
    y = Y.mask(X.e > 1, "p")
    model = fitted(TWO_BOXES, y, network=network, inputs=[*"efg"])
    assert model.score(TEST[0], TEST[1].mask(TEST[0].e > 1, "p")) > 0.96


def test_a_denoising_regression_corrects_a_rough_formula_and_ignores_wild_labels():
    def truth(table):
        return (10 * table.a * table.b + 3 * table.c).rename("y")

    y = truth(X[:80]).mask(X.index[:80] % 10 == 0, 40)
    rules = "y(Y) :- e < 1, Y is 8 * a * b.\ny(Y) :- e >= 1, Y is 8 * a * b.\n"
    model = RuleRegressor(rules, method="anchor-denoising", random_state=0).fit(X[:80], y)
    assert model.score(TEST[0], truth(TEST[0])) > 0.98
    assert sorted(model.suspects_.index) == list(range(0, 80, 10))
    with pytest.warns(InstilNotice, match="contradicts"):
        RuleRegressor("y(Y) :- Y is -8 * a * b.", random_state=0).fit(X[:200], truth(X[:200]))


def test_inverted_rules_lose_to_clean_labels_with_set_epochs_too():
    model = fitted(
        "q :- a > 0. p :- a =< 0.", np.where(X.a[:150] > 0, "p", "q"), X[:150], epochs=40
    )
    assert model.score(TEST[0], np.where(TEST[0].a > 0, "p", "q")) > 0.9


def test_a_real_group_of_far_off_numbers_is_not_called_wrong():
    table = X[["a", "b"]][:200]
    y = (6 * table.a + 15 * (table.b > 1.2)).rename("y")
    model = RuleRegressor("y(Y) :- Y is 6 * a.", random_state=0).fit(table, y)
    assert model.suspects_.empty
    assert model.score(table, y) > 0.95


def test_a_weighted_row_is_one_suspect():
    y, wrong = flipped(0.05)
    model = RuleClassifier(TWO_BOXES, epochs=10, random_state=0).fit(X, y, 1 + Y.index.isin(wrong))
    assert len(model.suspects_) > 0
    assert model.suspects_.index.is_unique
    assert model.trust_["fires"].iloc[2] == (Y == "q").sum()


def test_a_label_that_a_constraint_forces_is_no_suspect_and_a_study_agrees():
    X, y = two_boxes(300)
    forced = X.j > 1.5
    theory, y = instil.Theory.parse(TWO_BOXES + ":- q, j > 1.5."), y.mask(forced, "p")
    y[forced.idxmax()] = "q"
    model = instil.RuleClassifier(theory, random_state=0).fit(X, y)
    assert model.suspects_.index.intersection(X.index[forced]).tolist() == [forced.idxmax()]
    result = instil.study(X, y, theory, methods=["anchor"], degrade=[], repeats=1, jobs=1)
    assert result.settings["audit"]["wrong_share"] == pytest.approx(model.wrong_label_share_, 1e-3)


def test_with_a_network_of_ones_own_denoising_and_trusting_work_too():
    settings = {"network": mlp(10, 8, 2)}
    model = fitted(TWO_BOXES, flipped(0.3)[0], method="anchor-denoising", **settings)
    assert model.score(*TEST) > 0.9
    assert model.wrong_label_share_ == pytest.approx(0.3, abs=0.1)
    assert (
        fitted(TWO_BOXES, flipped(0.9)[0], method="anchor-trusting", **settings).score(*TEST) > 0.9
    )


def test_fitting_saving_predicting_and_explaining_load_no_torch(tmp_path):
    script = (
        "import sys, instil\n"
        "X, y, theory = instil.load_dataset('iris')\n"
        "instil.RuleClassifier(theory).fit(X, y).save(sys.argv[1])\n"
        "model = instil.load(sys.argv[1])\n"
        "model.explain(X), instil.extract(model, X), instil.extract(model, X, method='refined')\n"
        "print(model.score(X, y) > 0.9, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.split() == ["True", "False"]


def odd_tables():
    random, y = np.random.default_rng(0), (X.a + X.b).rename("y")[:200]
    rule, table = "y(Y) :- b > 0, Y is 2 * a.", X[:200]
    holes = table.mask(random.random(table.shape) < 0.3).assign(e=1.0, f=np.nan, g="same")
    wide = pd.DataFrame(random.normal(size=(40, 600))).add_prefix("x")
    gates = "p :- 2 of (a > 0, b > 0, c = 1), (d > 0 => e > 0). q :- missing(a) <=> b > 0."
    yield "two rows", TWO_BOXES, X[:2], ["p", "q"]
    yield "two numbers", rule, X[:2], y[:2]
    yield "constant target", rule, table, 0 * y + 7
    yield "exact formula", "y(Y) :- Y is a + b.", table, y
    yield "one spike", rule, table, 0 * y + 1e9 * (y == y.max())
    yield "no input varies", "p :- e > 0.", holes[["e", "f"]], Y[:200]
    yield "holes", gates, holes, Y[:200]
    yield "unlabelled numbers", rule, holes, y.mask(y > 2)
    yield "huge cells", TWO_BOXES, table.assign(a=X.a.mask(X.a > 2, 1e150), j=X.j * 1e-200), Y[:200]
    yield "wide", "p :- x0 > 0.", wide, np.where(wide.x0 + wide.x1 > 0, "p", "q")
    yield "many classes", "c3 :- a > 0.", table, [f"c{int(k)}" for k in table.a.rank() // 12]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["anchor", "anchor-trusting", "anchor-no-rules"])
@pytest.mark.parametrize("odd", [*odd_tables()], ids=lambda odd: odd[0])
def test_odd_tables_fit_and_save(odd, method, tmp_path):
    _, rules, table, y = odd
    kind = RuleRegressor if rules.startswith("y(") else RuleClassifier
    model = kind(rules, method=method, random_state=0).fit(table, y)
    model.save(tmp_path / "model")
    first, again = (outputs(each, table) for each in (model, instil.load(tmp_path / "model")))
    assert np.isfinite(first).all()
    assert 0 <= model.wrong_label_share_ <= 1
    np.testing.assert_array_equal(again, first)
