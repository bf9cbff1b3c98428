import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import binom
from support import bind, holds, two_boxes

from instil import InstilError, Logic
from instil.knowledge.circuit.logics import LOGICS

FUZZY = ["godel", "lukasiewicz", "product"]
X, _ = two_boxes(400)


@pytest.mark.parametrize(
    ("name", "both", "either", "implies"),
    [("godel", 0.6, 0.7, 0.9), ("lukasiewicz", 0.3, 1, 0.9), ("product", 0.42, 0.88, 0.72)],
)
def test_operations_against_their_formulas(name, both, either, implies):
    logic, truths = LOGICS[name], torch.tensor([0.7, 0.6])
    assert logic.conjunction(truths).item() == pytest.approx(both)
    assert logic.disjunction(truths).item() == pytest.approx(either)
    assert logic.implication(*truths).item() == pytest.approx(implies)
    assert logic.equivalence(*truths).item() == pytest.approx(0.9)
    assert logic.at_least(2, truths).item() == pytest.approx(both)
    assert logic.at_least(1, truths).item() == pytest.approx(either)


def test_counting_in_product_logic_is_the_binomial_tail():
    truth = LOGICS["product"].at_least(6, torch.full((10,), 0.4))
    assert truth.item() == pytest.approx(binom.sf(5, 10, 0.4))


@pytest.mark.parametrize("operation", ["conjunction", "disjunction"])
def test_godels_gradient_matches_finite_differences(operation):
    truths = torch.rand(4, 3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(getattr(LOGICS["godel"], operation), truths)


@pytest.mark.parametrize("name", LOGICS)
@pytest.mark.parametrize("literals", [5, 60])
def test_a_long_half_true_conjunction_has_a_usable_gradient(name, literals):
    truths = torch.full((literals,), 0.5, requires_grad=True)
    LOGICS[name].conjunction(truths).backward()
    assert 0.05 < truths.grad.sum() < 10


@pytest.mark.parametrize("logic", LOGICS)
def test_opposite_comparisons_have_opposite_truths(logic):
    above, below = (np.array(holds(body, X, logic=logic)) for body in ("a > 0.5", "a < 0.5"))
    np.testing.assert_allclose(above + below, 1, atol=1e-5)
    assert ((above > 0.5) == (X.a > 0.5)).all()


def test_a_continuous_ramp_is_half_a_standard_deviation_wide():
    expected = (0.5 + (X.a - 0.5) / (0.5 * X.a.std(ddof=0))).clip(0, 1)
    np.testing.assert_allclose(holds("a >= 0.5", X, logic="godel"), expected, atol=1e-5)


@pytest.mark.parametrize("logic", FUZZY)
@pytest.mark.parametrize("unit", [0.001, 0.3, 7, 1000])
def test_truth_and_margins_do_not_depend_on_the_unit(logic, unit):
    def read(scale):
        table = pd.DataFrame({"a": X.a * scale, "n": (X.b * 5).round() * scale})
        knowledge = bind(f"hit :- a > {0.5 * scale!r}, n =< {2 * scale!r}.", table)
        return np.hstack([knowledge.truth(table, logic), knowledge.encode(table)])

    np.testing.assert_allclose(read(unit), read(1), atol=1e-4)


@pytest.mark.parametrize("body", ["n > 4", "n >= 6", "n > 5.9"])
def test_the_boundary_of_even_steps_lies_half_way(body):
    table = pd.DataFrame({"n": [0, 2, 4, 6, 8, 10]})
    margins = bind(f"hit :- {body}.", table).encode(table)[:, -1].abs()
    np.testing.assert_allclose(margins * table.n.std(ddof=0), [5, 3, 1, 1, 3, 5], rtol=1e-5)


def test_values_between_the_steps_seen_in_training_keep_the_exact_truth():
    knowledge = bind("hit :- n > 11.", {"n": [0, 10, 20]})
    assert knowledge.truth(pd.DataFrame({"n": [11, 12]}), "product")["hit"].tolist() == [0, 1]


@pytest.mark.parametrize("logic", LOGICS)
def test_a_row_alone_has_the_truth_that_it_has_in_a_batch(logic):
    knowledge = bind("hit :- a > 0, b + c < 0.2 ; 2 of (d > 0, e > 0, f > 0).", X)
    alone = pd.concat(knowledge.truth(X.iloc[[row]], logic) for row in range(20))
    np.testing.assert_allclose(alone, knowledge.truth(X, logic)[:20], atol=1e-6)


def test_the_graded_reading_is_the_share_of_literals_that_hold():
    table = {"a": [1, 1, 0, None], "b": [1, 0, 0, 1], "c": [0, 0, 1, 0], "d": [0.3, 0.1, 0.11, 5]}
    assert holds("a, b, \\+ c, d > 0.2", table, logic="graded") == [1, 0.5, 0, 0.75]
    assert holds("2 of (a, b, c)", table, logic="graded") == [1, 0.5, 0.5, 0.5]


def test_a_users_own_logic():
    class Geometric(Logic):
        def conjunction(self, truths):
            return truths.prod(0) ** (1 / len(truths))

    expected = np.sqrt(holds("a > 0, b > 0", X, logic="product"))
    np.testing.assert_allclose(holds("a > 0, b > 0", X, logic=Geometric()), expected, atol=1e-6)


def test_an_unknown_logic():
    with pytest.raises(InstilError, match="Did you mean 'product'"):
        holds("a > 0", X, logic="prodcut")
