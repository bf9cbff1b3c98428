import numpy as np
import pandas as pd
import pytest
import torch
from robustness.made_up import sample_of
from sklearn.covariance import empirical_covariance, ledoit_wolf, shrunk_covariance
from torch.distributions import MultivariateNormal, kl_divergence

from instil.errors import InstilError, InstilNotice
from instil.robustness.degradations import DEGRADATIONS
from instil.robustness.magnitude import Magnitude, magnitude


def table(seed, sizes=(150, 50)):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    cells = rng.normal(size=(len(y), 4)) @ (np.eye(4) + 0.4 * rng.normal(size=(4, 4)))
    return pd.DataFrame((cells + 2 * y[:, None]) * [1, 10, 0.1, 100], columns=list("abcd")), y


@pytest.mark.parametrize(
    ("shrinkage", "covariance"),
    [
        (0, empirical_covariance),
        (None, lambda rows: ledoit_wolf(rows)[0]),
        (0.3, lambda rows: shrunk_covariance(empirical_covariance(rows), 0.3)),
    ],
)
def test_agrees_with_torch_on_scikit_learns_covariances(shrinkage, covariance):
    (X, y), (X_degraded, y_degraded) = table(0), table(1, sizes=(20, 30))

    def gaussian(rows):
        rows = ((rows - X.mean()) / X.std(ddof=0)).to_numpy()
        return MultivariateNormal(torch.tensor(rows.mean(axis=0)), torch.tensor(covariance(rows)))

    expected = sum(
        weight * kl_divergence(gaussian(X[y == k]), gaussian(X_degraded[y_degraded == k])).item()
        for k, weight in enumerate([0.75, 0.25])
    )
    found = magnitude(X, y, X_degraded, y_degraded, shrinkage=shrinkage)
    assert found == pytest.approx(expected, rel=1e-5)


@pytest.fixture
def mixed():
    X, y = table(0)
    return X.assign(a=X["a"].mask(X.index % 9 == 0), sign=np.where(X["b"] > 5, "up", "down")), y


def test_equal_sets_are_at_zero_in_any_order(mixed):
    X, y = mixed
    assert magnitude(X, y, X, y) == 0
    assert magnitude(X, y, X.iloc[::-1, ::-1], y[::-1]) == 0


@pytest.mark.parametrize("rows_left", [0, 1, 2, 3])
def test_a_tiny_or_vanished_class_stays_on_the_scale_of_other_losses(rows_left, mixed):
    X, y = mixed
    half = magnitude(X, y, X[:175], y[:175])
    assert half < magnitude(X, y, X[: 150 + rows_left], y[: 150 + rows_left]) < 20


def test_a_clean_class_may_have_one_row():
    X, y = table(0, sizes=(50, 1))
    assert 0 < magnitude(X, y, X[25:], y[25:]) < 1


@pytest.mark.parametrize("degradation", DEGRADATIONS.values())
def test_grows_with_the_level(degradation, mixed):
    clean, rng = sample_of(*mixed), np.random.default_rng(0)
    measure = Magnitude(clean)
    means = [
        np.mean([measure(degradation.degrade(clean, level, rng)) for _ in range(20)])
        for level in degradation.levels
    ]
    assert (np.diff([0, *means]) > 0).all()


def test_ids_and_constant_columns_are_left_out():
    X, y = table(0)
    with pytest.warns(InstilNotice, match="'id'"):
        padded = magnitude(X.assign(id=X.index, k=1.5), y, (X * 2).assign(id=7, k=X["a"]), y)
    assert padded == pytest.approx(magnitude(X, y, X * 2, y))
    assert magnitude(X * 0, y, X, y) == 0


def test_the_bare_formula_refuses_a_singular_covariance(mixed):
    X, y = mixed
    with pytest.raises(InstilError, match=r"class '0' is singular.*Leave shrinkage out"):
        magnitude(X, y, X, y, shrinkage=0)
    with pytest.raises(InstilError, match="from 0 to 1"):
        magnitude(X, y, X, y, shrinkage=2)
