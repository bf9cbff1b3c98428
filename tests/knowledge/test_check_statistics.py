"""The intervals and tests of `check`, against SciPy and on simulated tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import linregress
from scipy.stats.contingency import relative_risk

from instil import Theory
from instil.knowledge.analysis.shares import lift


def test_lift_agrees_with_the_relative_risk_on_many_rows():
    ratios = np.array(relative_risk(600, 2000, 800, 8000).confidence_interval())
    assert lift(600, 2000, 1400, 10_000)[1:] == pytest.approx(ratios / (0.2 * ratios + 0.8), 1e-3)


@pytest.mark.parametrize(
    ("inside", "outside", "rows"),
    [(0.3, 0.1, 40), (0.98, 0.1, 50), (0.05, 0.05, 60), (0.5, 0.2, 180)],
)
def test_the_interval_of_lift_covers_the_truth(inside, outside, rows):
    random = np.random.default_rng(0)
    truth = inside * 200 / (inside * rows + outside * (200 - rows))
    draws = random.binomial([rows, 200 - rows], [inside, outside], (2000, 2))
    found = [lift(a, rows, a + b, 200) for a, b in draws]
    assert 0.93 < np.mean([each.low <= truth <= each.high for each in found]) < 0.98


CONFOUNDERS = {
    "none": lambda z: 0 * z[:, 0],
    "straight": lambda z: z[:, 0],
    "curved": lambda z: np.abs(z[:, 0]) * 1.5 - 1.2,
    "product": lambda z: z[:, 0] * z[:, 1],
}


def contradicted(effect, confounder, rows, tables, offset=0.0):
    """The confounder raises x and lowers the risk, so that x alone looks reversed."""
    theory, count = Theory.parse(":- increases(x, ill)."), 0
    for seed in range(tables):
        random = np.random.default_rng(seed)
        z = random.normal(size=(rows, 4))
        shared = CONFOUNDERS[confounder](z)
        X = pd.DataFrame(z, columns=[*"abcd"]).assign(x=shared + random.normal(size=rows))
        is_ill = random.random(rows) < expit(offset + effect * X["x"] - 2 * shared)
        found = theory.check(X, np.where(is_ill, "ill", "well"), classes=["ill", "well"])
        count += found.directions["finding"][0] == "contradicted"
    return count / tables


@pytest.mark.parametrize("confounder", CONFOUNDERS)
@pytest.mark.parametrize("rows", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_null_direction_is_seldom_called_contradicted(confounder, rows):
    assert contradicted(0, confounder, rows, 200) < 0.05


def test_nor_is_one_of_a_rare_class():
    assert contradicted(0, "straight", 300, 200, offset=-4) < 0.05


def test_a_true_direction_stands_though_the_column_alone_goes_against_it():
    assert contradicted(0.5, "straight", 300, 100) == 0


@pytest.mark.parametrize("confounder", CONFOUNDERS)
def test_a_reversed_direction_is_found(confounder):
    assert contradicted(-1, confounder, 300, 50) > 0.95


def test_the_effect_of_a_lone_column_is_its_slope():
    random = np.random.default_rng(0)
    x = random.normal(0, 7, 500)
    y = 3 * x + random.normal(0, 20, 500)
    found = Theory.parse(":- decreases(x, y).").check(pd.DataFrame({"x": x}), y)
    (row,), line = found.to_dict()["directions"], linregress(x / x.std(), y)
    assert row["effect"] == pytest.approx(line.slope)
    assert row["effect_high"] - row["effect"] == pytest.approx(1.965 * line.stderr, 0.1)
    assert "contradicts the direction on line 1" in found.advice[-1]


def test_a_yes_no_column_rises_from_no_to_yes():
    smokes = pd.Categorical(["yes", "no", None] * 20, ["yes", "no"])
    found = Theory.parse(":- increases(smokes, ill).").check(
        pd.DataFrame({"smokes": smokes}), ["ill", "well", "well"] * 20
    )
    assert found.directions["finding"][0] == "supported"


@pytest.mark.parametrize("other", [np.arange(40.0) / 3, np.ones(40)])
def test_a_column_that_tells_nothing_of_its_own_is_unclear(other):
    X = pd.DataFrame({"x": other, "twin": 2 * other})
    found = Theory.parse(":- decreases(x, ill).").check(X, ["well"] * 20 + ["ill"] * 20)
    assert found.directions["finding"][0] == "unclear"
