"""Every device that this machine has must learn the rules' two boxes."""

import numpy as np
import pytest
import torch
from support import TWO_BOXES, two_boxes

import instil

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
THEORY = instil.Theory.parse(TWO_BOXES)
X, Y = two_boxes(600)
X["kind"] = np.resize([*"uvwxyz"], 600)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("epochs", [None, 20])
def test_a_study_learns(device, epochs):
    options = {"degrade": {"drop": [0.3]}, "repeats": 2, "jobs": 1, "progress": False}
    runs = instil.study(X, Y, THEORY, device=device, epochs=epochs, **options).runs
    means = runs.groupby("method")["accuracy"].mean()
    assert means["plain"] > 0.8
    assert means[["kins", "kbann", "anchor"]].min() > 0.93


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["kins", "kill", "anchor"])
def test_a_model_with_dropout_predicts_alike_after_loading(device, method, tmp_path):
    def network(inputs, outputs):
        layers = torch.nn.Linear(inputs, 32), torch.nn.ReLU(), torch.nn.Dropout(0.1)
        return torch.nn.Sequential(*layers, torch.nn.Linear(32, outputs))

    model = instil.RuleClassifier(
        THEORY, method=method, network=network, device=device, random_state=0
    )
    assert model.fit(X[:450], Y[:450]).score(X[450:], Y[450:]) > 0.8
    model.save(tmp_path / "model")
    loaded = instil.load(tmp_path / "model", network=network)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["kins", "kill", "anchor"])
def test_a_regression_learns(device, method):
    y, theory = 3 * X["a"] + X["b"], instil.Theory.parse("y(V) :- V is 3 * a.")
    model = instil.RuleRegressor(theory, method=method, device=device, random_state=0)
    assert model.fit(X[:450], y[:450].rename("y")).score(X[450:], y[450:]) > 0.85


def test_a_device_without_float64_is_refused(monkeypatch):
    zeros = torch.zeros

    def as_on_mps(*shape, device=None, dtype=None):
        if device == "mps" and dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return zeros(*shape, dtype=dtype)

    monkeypatch.setattr(torch, "zeros", as_on_mps)
    with pytest.raises(instil.InstilError, match="'mps' has no float64"):
        instil.RuleClassifier(THEORY, method="kins", device="mps").fit(X, Y)


def test_numpy_integers_are_settings_like_any_other():
    def chances(whole):
        options = {"batch_size": whole(16), "epochs": whole(1), "random_state": 0}
        return instil.RuleClassifier(THEORY, method="kins", **options).fit(X, Y).predict_proba(X)

    np.testing.assert_array_equal(chances(np.int64), chances(int))
