from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from robustness.made_up import sample_of
from scipy.stats import norm

from instil.errors import InstilError, InstilNotice
from instil.robustness.degradations import DEGRADATIONS, Custom, Drop, Flip, Noise

ROWS = 20_000


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.fixture(scope="module")
def sample():
    draw = rng(1)
    X = pd.DataFrame(
        {
            "weight": draw.normal(70, 15, ROWS),
            "grade": draw.integers(1, 11, ROWS).astype(float),
            "colour": pd.Categorical(draw.choice(list("rgb"), ROWS), categories=list("rgxb")),
            "empty": np.nan,
        }
    )
    X = X.mask(draw.random(X.shape) < 0.05)
    return sample_of(X, np.repeat(["a", "b", "c"], [16_000, 3_996, 4]))


def shift_weight(X, y, level, rng):
    X["weight"] += level * rng.random()
    y.iloc[0] = "c"
    return X, y


@pytest.mark.parametrize("degradation", [*DEGRADATIONS.values(), Custom(shift_weight)])
def test_degradation_follows_its_seed_and_leaves_its_input_alone(degradation, sample):
    def cells(rows):
        return rows.values.tobytes(), rows.labels.tobytes()

    before, level = cells(sample), degradation.levels[-1]
    degradation.check(level)
    first, again, other = (cells(degradation.degrade(sample, level, rng(s))) for s in (0, 0, 1))
    assert cells(sample) == before
    assert before != first == again != other


def test_drop_thins_each_class_and_keeps_a_row(sample):
    assert np.bincount(Drop().degrade(sample, 0.75, rng()).labels).tolist() == [4000, 999, 1]
    assert np.bincount(Drop().degrade(sample, 0.95, rng()).labels).tolist() == [800, 200, 1]


def test_drop_keeps_rows_with_their_labels():
    numbers = rng().permutation(100)
    kept = Drop().degrade(sample_of(pd.DataFrame({"n": numbers}), numbers % 2), 0.5, rng())
    assert len(np.unique(kept.values)) == 50
    assert (kept.values[:, 0] % 2 == kept.labels).all()


@pytest.mark.parametrize(("noise", "deviation"), [(Noise(), 7.5), (Noise(raw_units=True), 0.5)])
def test_noise_has_the_stated_size(noise, deviation, sample):
    added = noise.degrade(sample, 0.5, rng()).values[:, 0] - sample.values[:, 0]
    assert np.nanstd(added) == pytest.approx(deviation, rel=0.03)


def test_noise_keeps_integers_missing_cells_and_labels(sample):
    noisy = Noise().degrade(sample, 1.0, rng())
    assert (np.isnan(noisy.values) == np.isnan(sample.values)).all()
    assert set(pd.Series(noisy.values[:, 1]).dropna()) == set(range(1, 11))
    assert (noisy.labels == sample.labels).all()


def test_noise_swaps_evenly_among_the_categories_that_occur(sample):
    red = sample.values[:, 2] == 0
    after = Noise().degrade(sample, 0.8, rng()).values[red, 2].astype(int)
    half = norm.sf(0.5, scale=0.8)
    assert np.bincount(after) / red.sum() == pytest.approx([1 - 2 * half, half, 0, half], abs=0.015)


def test_noise_leaves_ids_and_lone_categories_alone():
    X = pd.DataFrame({"id": range(50), "site": "north", "x": rng().normal(size=50)})
    clean = sample_of(X, np.arange(50) % 2)
    with pytest.warns(InstilNotice):
        clean = replace(clean, schema=clean.schema.without_identifiers(clean.values).in_use([]))
    changed = Noise().degrade(clean, 1.0, rng()).values != clean.values
    assert changed.any(axis=0).tolist() == [False, False, True]


def test_flip_changes_exactly_its_share_among_many_classes():
    clean = sample_of(pd.DataFrame({"x": np.zeros(ROWS)}), np.arange(ROWS) % 120)
    steps = (Flip().degrade(clean, 0.2, rng()).labels - clean.labels) % 120
    assert np.count_nonzero(steps) == 4000
    assert len(np.unique(steps)) == 120


def test_flip_avoids_unlabelled_rows_and_absent_classes():
    y = pd.Series(pd.Categorical(["a", "c", None] * 10, categories=["a", "b", "c"]))
    flipped = Flip().degrade(sample_of(pd.DataFrame({"x": np.zeros(30)}), y), 1.0, rng())
    assert flipped.labels.tolist() == [2, 0, -1] * 10


@pytest.mark.parametrize(
    ("name", "level"),
    [("drop", 1), ("drop", 0), ("flip", 20), ("flip", "0.1"), ("noise", -1), ("noise", np.inf)],
)
def test_impossible_levels_are_refused(name, level):
    with pytest.raises(InstilError, match=f"'{name}' cannot have the level {level}. Use"):
        DEGRADATIONS[name].check(level)


def test_custom_object_gives_its_name_and_levels_and_sees_raw_cells(sample):
    class OnlyHeavyRed:
        name, levels = "bias", (80, 90)

        def degrade(self, X, y, level, rng):
            kept = (X["weight"] > level) & (X["colour"] == "r")
            return X[kept], y[kept]

    custom = Custom(OnlyHeavyRed())
    assert (custom.name, custom.levels) == ("bias", (80, 90))
    assert Custom(shift_weight).name == "shift_weight"
    expected = sample.take((sample.values[:, 0] > 80) & (sample.values[:, 2] == 0))
    degraded = custom.degrade(sample, 80, rng())
    np.testing.assert_array_equal(degraded.values, expected.values)
    np.testing.assert_array_equal(degraded.labels, expected.labels)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (3, "3 is not a degradation"),
        (lambda X, y, level, rng: X, r"must return \(X, y\)"),
        (lambda X, y, level, rng: (X[:0], y[:0]), "returned no rows at level 0.5"),
        (lambda X, y, level, rng: (X[:5], y), "'<lambda>' returned rows .* X has 5 rows"),
    ],
)
def test_custom_mistakes_are_explained(source, message, sample):
    with pytest.raises(InstilError, match=message):
        Custom(source).degrade(sample, 0.5, rng())
