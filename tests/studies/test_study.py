import json
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import TWO_BOXES, two_boxes

import instil
from instil import InstilError, InstilNotice, Theory

X, Y = two_boxes(120)
THEORY = Theory.parse(TWO_BOXES)


def study(X=X, y=Y, theory=THEORY, **options):
    quick = {"methods": ["rules"], "degrade": {"flip": [0.2]}, "repeats": 2, "epochs": 3}
    return instil.study(X, y, theory, **{"jobs": 1, "progress": False, **quick, **options})


class Spy:
    """A degradation that keeps what it is given."""

    levels = (1,)

    def __init__(self):
        self.seen = []

    def degrade(self, X, y, level, rng):
        self.seen.append((X, y))
        return X, y


def test_the_tables_have_the_documented_columns_and_save(tmp_path):
    result = study(methods=["kins", "rules"], degrade=["drop", "flip"])
    assert " ".join(result.runs.columns) == (
        "dataset degradation level method repeat magnitude accuracy balanced_accuracy macro_f1 "
        "auc average_precision log_loss brier"
    )
    assert len(result.runs) == (1 + 4 + 4) * 3 * 2
    assert (result.runs.query("degradation == 'none'")[["level", "magnitude"]].abs() < 1e-9).all(
        axis=None
    )
    assert (result.runs.query("method == 'rules'")["accuracy"] == 1).all()
    assert result.save(tmp_path) == tmp_path / "report.html"
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "scores.csv"), result.scores, check_dtype=False
    )
    settings = json.loads((tmp_path / "study.json").read_text())
    assert (settings["format"], settings["test_to_train"]) == (2, 0.5)
    assert Theory.parse(settings["rules"]).clauses == THEORY.clauses
    with pytest.raises(InstilError, match="already holds"):
        result.save(tmp_path)


def test_the_same_seed_gives_the_same_runs_on_more_workers_and_spares_global_state():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    options = {
        "methods": ["kins", "kill", "kbann", "anchor"],
        "degrade": {"noise": [0.5]},
        "epochs": None,
    }
    before = states()
    runs = study(**options).runs
    assert states() == before
    pd.testing.assert_frame_equal(study(**options, jobs=2).runs, runs, check_exact=True)
    assert not study(**options, seed=1).runs.equals(runs)


def test_the_paper_preset_splits_as_published_and_degrades_training_rows_only():
    spy = Spy()
    result = study(preset="paper", degrade=[spy])
    training, *_ = train_test_split(X, test_size=1 / 3, random_state=0, stratify=Y)
    assert spy.seen
    assert all(np.array_equal(rows, training) for rows, _ in spy.seen)
    assert result.settings["training"]["learning_rate"] == 0.001
    assert "fixed split" in result.verdict or "one split" in result.verdict


def test_fresh_splits_differ_between_repeats_and_not_between_methods():
    spy = Spy()
    study(degrade=[spy], repeats=3)
    assert len(spy.seen) == 9
    assert len({rows.to_numpy().tobytes() for rows, _ in spy.seen}) == 3


def test_test_rows_are_never_seen_in_fitting():
    def learned(table):
        seen = []

        class Recording:
            def inject(self, network, knowledge):
                seen.append([knowledge.encoder.centre, knowledge.calibration.spread])
                return instil.KINS().inject(network, knowledge)

        study(table, methods=[Recording()], split="fixed", repeats=1, degrade=[])
        return np.concatenate(seen[-1])

    _, test = train_test_split(X.index, test_size=1 / 3, random_state=0, stratify=Y)
    spoilt = X.copy()
    spoilt.loc[test] *= 100
    assert np.array_equal(learned(X), learned(spoilt))


def test_a_users_own_injector_and_metric():
    class Copying(torch.nn.Module):
        def __init__(self, network):
            super().__init__()
            self.network = network

        def forward(self, x, facts):
            return self.network(x)

        def loss(self, x, y, facts):
            return torch.nn.functional.cross_entropy(self(x, facts), y)

    class Mine:
        def inject(self, network, knowledge):
            return Copying(network)

    def f1(true, predicted):
        assert set(true) == {"p", "q"}
        return f1_score(true, predicted, average="macro")

    result = study(methods=[Mine()], metric=f1)
    runs = result.runs.set_index("method")
    np.testing.assert_allclose(runs.loc["mine", "f1"], runs.loc["plain", "macro_f1"])
    assert result.scores["clean"][0] == pytest.approx(runs.loc["plain", "f1"].iloc[:2].mean())


def test_a_network_that_diverges_is_reported_as_failed():
    result = study(learning_rate=1e30)
    assert result.runs.query("method == 'plain'")["accuracy"].isna().all()
    assert "failed" in result.verdict


def test_messy_tables_train():
    table = X.assign(kind=np.resize(["u", "v", None], 120), a=X.a.mask(X.index % 9 == 0))
    table.loc[0, "kind"] = "only once"
    labels = Y.mask(Y.index == 3)
    with pytest.warns(InstilNotice, match="no label: 1 of them"):
        result = study(
            table,
            labels,
            methods=["kins", "kill", "kbann"],
            degrade={"drop": [0.99]},
            epochs=None,
            repeats=1,
        )
    assert result.runs[["accuracy", "magnitude"]].notna().all(axis=None)


def test_all_mistakes_in_the_options_come_together():
    with pytest.raises(InstilError) as caught:
        study(
            y=Y.mask(Y.index == 0, "rare"),
            methods=["kinz"],
            degrade={"flip": [2]},
            metric="acuracy",
            repeats=0,
            epoch=1,
        )
    for words in ("'rare' has 1", "'kins'", "level 2", "'accuracy'", "repeats must", "'epochs'"):
        assert words in str(caught.value)


def test_rivals_and_any_scikit_learn_estimator():
    by_name = make_pipeline(instil.RuleFeatures(THEORY, logic="exact"), DecisionTreeClassifier())
    methods = {"logistic": "logistic", "boosting": "boosting", "svm": SVC(), "by name": by_name}
    runs = study(methods=methods, degrade={"drop": [0.99]}, split="fixed", repeats=1).runs
    clean = runs[runs["level"] == 0].set_index("method")["accuracy"]
    X_train, X_test, y_train, y_test = train_test_split(
        X, Y, test_size=1 / 3, random_state=0, stratify=Y
    )
    assert clean["svm"] == make_pipeline(StandardScaler(), SVC()).fit(X_train, y_train).score(
        X_test, y_test
    )
    assert clean["by name"] == 1
    assert clean[["logistic", "boosting"]].min() > 0.65
    assert runs["accuracy"].notna().all()


def test_spoilt_rules_have_a_difference_and_no_gain_and_anchor_is_reported(tmp_path):
    result = study(methods=["rules", "anchor"], degrade={"rules": [1.0]})
    spoilt = result.runs.query("degradation == 'rules'").set_index("method")
    clean = result.runs.query("degradation == 'none'").set_index("method")
    assert spoilt["magnitude"].isna().all()
    assert spoilt.loc["rules", "accuracy"].max() < 0.9
    assert spoilt.loc["plain", "accuracy"].tolist() == clean.loc["plain", "accuracy"].tolist()
    assert result.scores["gain"].isna().all()
    assert result.scores["difference"].notna().all()
    assert "What Anchor learned" in result.save(tmp_path).read_text()
