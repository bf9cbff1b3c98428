import numpy as np
from sklearn.calibration import calibration_curve

from instil.robustness.reliability import binned, pooled


def test_the_points_are_scikit_learns():
    rng = np.random.default_rng(0)
    chances = rng.random(500)
    true = (rng.random(500) < chances**2).astype(int)
    run = binned(true, np.column_stack([1 - chances, chances]), positive=1)
    observed, predicted = calibration_curve(true, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(pooled([run, {}, run]), np.column_stack([predicted, observed]))


def test_no_bin_is_small_enough_to_tell_of_a_row():
    def sizes(rows):
        bins = binned(np.arange(rows) % 3, np.full((rows, 3), 1 / 3), positive=None)
        return [size for name, size in bins.items() if name.endswith("rows")]

    assert (sizes(9), sizes(29)) == ([], [15, 14])
