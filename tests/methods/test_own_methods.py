"""A method written outside Instil, with public names only, gets all that a built-in gets."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.dummy import DummyClassifier
from support import TWO_BOXES, two_boxes
from torch import nn

import instil

X, Y = two_boxes(240)
THEORY = instil.Theory.parse(TWO_BOXES + ":- p, j > 1.5.")
QUICK = {"degrade": {"drop": [0.7]}, "repeats": 2, "jobs": 1, "progress": False}


class Nudged(nn.Module):
    def __init__(self, network, knowledge):
        super().__init__()
        self.network, self.truths = network, instil.RuleTruths(knowledge)
        self.register_buffer("strength", torch.tensor(0.0))

    def forward(self, x, facts):
        return self.network(x) + self.strength * self.truths(facts)

    def loss(self, x, y, facts, weights):
        losses = nn.functional.cross_entropy(self(x, facts), y, reduction="none")
        return (losses * weights).mean()


class Nudge(instil.Injector):
    def inject(self, network, knowledge):
        return Nudged(network, knowledge)

    def tuner(self, settings):
        return instil.Tuner(settings, strength=[0.0, 8.0])


def strength_of(model):
    (strength,) = (v for k, v in model.predictor_.arrays().items() if k.endswith("strength"))
    return strength.item()


def test_an_injectors_own_setting_is_tuned_and_saved(tmp_path):
    model = instil.RuleClassifier(TWO_BOXES, method=Nudge(), random_state=0).fit(X[:80], Y[:80])
    assert strength_of(model) == 8
    assert model.score(X[80:], Y[80:]) > 0.95
    model.save(tmp_path / "model")
    loaded = instil.load(tmp_path / "model", method=Nudge())
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_tuning_turns_rules_off_that_are_wrong():
    inverted = TWO_BOXES.replace("p ", "r ").replace("q ", "p ").replace("+ p", "+ q")
    model = instil.RuleClassifier(inverted.replace("r ", "q "), method=Nudge(), random_state=0)
    assert strength_of(model.fit(X[:80], Y[:80])) == 0


def test_it_takes_part_in_a_study():
    runs = instil.study(X, Y, instil.Theory.parse(TWO_BOXES), methods=[Nudge()], **QUICK).runs
    means = runs.groupby("method")["accuracy"].mean()
    assert means["nudge"] > means["plain"] + 0.1


def test_a_tuner_of_ones_own_sees_every_score_and_has_the_last_word():
    seen = []

    class Contrary(instil.Tuner):
        def candidates(self, module, training):
            return [instil.Candidate(48, buffers={"strength": each}) for each in (8.0, -8.0)]

        def choose(self, scores, target):
            seen.extend(score.error for score in scores.values())
            return max(scores, key=lambda candidate: scores[candidate].error)

    class Contrarian(Nudge):
        def tuner(self, settings):
            return Contrary(settings)

    model = instil.RuleClassifier(TWO_BOXES, method=Contrarian(), random_state=0).fit(X, Y)
    assert len(seen) == 2
    assert seen[0] < 0.05 < seen[1]
    assert strength_of(model) == -8


def test_a_misspelt_buffer_is_named():
    class Misspelt(Nudge):
        def tuner(self, settings):
            return instil.Tuner(settings, strenght=[1.0, 2.0])

    with pytest.raises(instil.InstilError, match="Did you mean 'strength'"):
        instil.RuleClassifier(TWO_BOXES, method=Misspelt()).fit(X, Y)


def test_a_loss_that_names_weights_gets_them():
    weights = np.where(Y == "p", 0.001, 1.5)
    model = instil.RuleClassifier(TWO_BOXES, method=Nudge(), epochs=10, random_state=0)
    assert (model.fit(X, Y).predict(X) == "p").mean() > 0.2
    assert (model.fit(X, Y, weights).predict(X) == "p").mean() < 0.02


def test_rule_truths_train_their_thresholds():
    class Truths(Nudged):
        def forward(self, x, facts):
            return 0 * self.network(x) + 6 * self.truths(facts)

    class OnlyRules:
        def inject(self, network, knowledge):
            return Truths(network, knowledge)

    y = np.where(X.a > 0.7, "p", "q")
    model = instil.RuleClassifier("p :- a > 0. q :- \\+ p.", method=OnlyRules(), epochs=60)
    assert np.mean(np.where(X.a > 0, "p", "q") == y) < 0.8
    assert model.fit(X, y).score(X, y) > 0.95


class PassThrough(nn.Module):
    def __init__(self, educated):
        super().__init__()
        self.educated = educated

    def forward(self, x, facts):
        return self.educated(x, facts)

    def loss(self, x, y, facts):
        return self.educated.loss(x, y, facts)


class Wrapped:
    def __init__(self, injector, wrapper=PassThrough):
        self.injector, self.wrapper = injector, wrapper

    def inject(self, network, knowledge):
        return self.wrapper(self.injector.inject(network, knowledge))


@pytest.mark.parametrize("injector", [instil.KILL(), instil.KINS()], ids=repr)
def test_a_pass_through_wrapper_gives_the_same_runs(injector):
    methods = {"bare": injector, "wrapped": Wrapped(injector)}
    runs = instil.study(X, Y, THEORY, methods=methods, **QUICK).runs.set_index("method")
    assert runs.loc["wrapped", "accuracy"].tolist() == runs.loc["bare", "accuracy"].tolist()


def test_a_wrapper_of_kill_gets_unlabelled_rows_and_weights_as_kill_does():
    y, weights = Y.where(X.index < 30), np.linspace(0.5, 1.5, len(X))
    bare, wrapped, without = (
        instil.RuleClassifier(THEORY, method=method, random_state=0)
        .fit(X[:rows], y[:rows], weights[:rows])
        .predict_proba(X)
        for method, rows in [
            (instil.KILL(), 240),
            (Wrapped(instil.KILL()), 240),
            (instil.KILL(), 30),
        ]
    )
    np.testing.assert_allclose(wrapped, bare, atol=1e-3)
    assert np.abs(without - bare).max() > 0.1


@pytest.mark.parametrize("asks", [False, True])
def test_a_loss_that_reads_labels_sees_missing_ones_only_if_it_asks(asks):
    seen = set()

    class Reading(PassThrough):
        def __init__(self, educated):
            super().__init__(educated)
            if asks:
                self.learns_from_unlabelled = True

        def loss(self, x, y, facts):
            seen.update(y.tolist())
            return super().loss(x, y, facts)

    method = Wrapped(instil.KILL(), Reading)
    instil.RuleClassifier(THEORY, method=method, epochs=1).fit(X, Y.where(X.index < 100))
    assert seen == ({-1, 0, 1} if asks else {0, 1})


def test_a_fault_in_a_users_module_is_raised_as_it_is():
    class Broken(PassThrough):
        def loss(self, x, y, facts):
            return (x @ x).sum()

    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        instil.RuleClassifier(THEORY, method=Wrapped(instil.KILL(), Broken)).fit(X, Y)


class Means(instil.Predictor):
    def __init__(self, knowledge, means):
        super().__init__(knowledge)
        self.means = means

    def unconstrained(self, values):
        return -((values[:, None] - self.means) ** 2).sum(-1)

    def arrays(self):
        return {"means": self.means}

    def costs(self):
        return {"parameters": self.means.size}


class NearestMean(instil.Method):
    def supports(self, target):
        return not target.is_numeric

    def fit(self, training_sets, settings):
        for training in training_sets:
            rows = training.sample.take(training.sample.labelled)
            means = pd.DataFrame(rows.values).groupby(rows.labels).mean()
            yield Means(training.knowledge, means.to_numpy())

    def restore(self, knowledge, settings, arrays):
        return Means(knowledge, arrays["means"])


def test_a_method_that_is_no_network_is_constrained_saved_and_studied(tmp_path):
    model = instil.RuleClassifier(THEORY, method=NearestMean()).fit(X, Y)
    assert model.score(X, Y) > 0.7
    assert (model.predict_proba(X[X.j > 1.5])[:, 0] == 0).all()
    model.save(tmp_path / "model")
    loaded = instil.load(tmp_path / "model", method=NearestMean())
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    costs = instil.study(X, Y, THEORY, methods=[NearestMean()], **QUICK).costs
    assert costs.set_index("method").loc["nearestmean", "parameters"] == 20


def test_a_method_is_refused_a_target_that_it_does_not_support():
    with pytest.raises(instil.InstilError, match="NearestMean cannot do regression"):
        instil.RuleRegressor(method=NearestMean()).fit(X, X.a + X.b)


@pytest.mark.parametrize(
    "mangle",
    [
        lambda ps: [p for p in ps for _ in "ab"],
        lambda ps: ps[:-1],
        lambda ps: ps[0],
        lambda ps: [1] * len(ps),
    ],
    ids=["too many", "too few", "no list", "no predictors"],
)
def test_predictors_that_do_not_match_the_training_sets_are_refused(mangle):
    class Careless(NearestMean):
        def fit(self, training_sets, settings):
            return mangle(list(super().fit(training_sets, settings)))

    with pytest.raises(instil.InstilError, match="Predictor for each"):
        instil.study(X, Y, THEORY, methods=[Careless()], **QUICK)
    with pytest.raises(instil.InstilError, match="Predictor for each"):
        instil.RuleClassifier(THEORY, method=Careless()).fit(X, Y)


def test_outputs_of_the_wrong_width_are_refused():
    class Wide(NearestMean):
        def fit(self, training_sets, settings):
            return [Means(each.knowledge, np.zeros((3, 10))) for each in training_sets]

    with pytest.raises(instil.InstilError, match=r"must give \(240, 2\)"):
        instil.RuleClassifier(THEORY, method=Wide()).fit(X, Y).predict(X)


def test_a_counter_in_a_buffer_counts_each_step_and_one_outside_is_named():
    class Counting(PassThrough):
        def __init__(self, educated):
            super().__init__(educated)
            self.register_buffer("strength", torch.tensor(0.0))
            self.calls = 0

        def loss(self, x, y, facts):
            self.strength = self.strength + 1
            self.calls += 1
            return super().loss(x, y, facts)

    model = instil.RuleClassifier(THEORY, method=Wrapped(instil.KINS(), Counting), epochs=2)
    with pytest.warns(instil.InstilNotice, match="attribute 'calls'"):
        model.fit(X, Y)
    assert strength_of(model) == 16


def test_a_loss_that_reads_labels_only_later_cannot_lose_the_weights():
    class Late(PassThrough):
        calls = 0

        def loss(self, x, y, facts):
            self.calls += 1
            if self.calls < 5:
                return super().loss(x, y, facts)
            return nn.functional.cross_entropy(self(x, facts), y)

    model = instil.RuleClassifier(THEORY, method=Wrapped(instil.KINS(), Late), epochs=2)
    with pytest.raises(instil.InstilError, match="parameter named weights"):
        model.fit(X, Y, np.linspace(0.5, 1.5, len(X)))


def test_a_fraction_for_a_buffer_of_whole_numbers_is_refused():
    class Whole(Nudge):
        def inject(self, network, knowledge):
            module = Nudged(network, knowledge)
            module.strength = torch.tensor(1)
            return module

        def tuner(self, settings):
            return instil.Tuner(settings, strength=[0.5])

    with pytest.raises(instil.InstilError, match="holds whole numbers"):
        instil.RuleClassifier(THEORY, method=Whole()).fit(X, Y)


def test_rule_truths_give_each_rules_number():
    y = (3 * X.a + 100).rename("y")
    knowledge = instil.Theory.parse("y(V) :- b > 0, V is 100 + a.").bind(X, y)
    numbers = instil.RuleTruths(knowledge).numbers(knowledge.encode(X))
    np.testing.assert_allclose(numbers[:, 0], 100 + X.a, rtol=1e-6)


def test_a_scikit_learn_estimator_takes_weights_and_options_but_only_its_own_task():
    model = instil.RuleClassifier(method=DummyClassifier(strategy="uniform"))
    model.set_params(method__strategy="prior")
    assert (model.fit(X, Y, np.where(Y == "p", 7.5, 0.5)).predict(X) == "p").all()
    with pytest.raises(instil.InstilError, match="DummyClassifier cannot do regression"):
        instil.RuleRegressor(method=DummyClassifier()).fit(X, X.a + X.b)
