import math

import pandas as pd
import pytest
import torch
from support import bind

from instil import KILL

X = pd.DataFrame({"x": [0, 1, 2, None]})
KNOWLEDGE = bind("a :- x >= 1. b :- x >= 2.", X, classes=[*"abc"])


def loss(row, probabilities, label=-1, **settings):
    """With the identity as the network, the inputs are the logits."""
    logits = torch.tensor([probabilities]).log().requires_grad_()
    educated = KILL(**settings).inject(torch.nn.Identity(), KNOWLEDGE)
    return educated.loss(logits, torch.tensor([label]), KNOWLEDGE.encode(X)[[row]]), logits


@pytest.mark.parametrize(
    ("row", "settings", "likelihood"),
    [
        (0, {}, 1),
        (1, {}, 0.2),
        (1, {"weight": 2}, 0.2**2),
        (2, {}, 0.2 + 0.3),
        (0, {"direction": "necessary"}, 0.8 * 0.7),
        (1, {"direction": "both"}, 0.2 * 0.7),
        (3, {"direction": "both"}, 1),
        (1, {"label": 2, "weight": 0}, 0.5),
        (1, {"label": 0, "form": "lambda"}, 0.2 / (0.2 + 0.3 * 1.3 + 0.5)),
        (3, {"label": 0, "form": "lambda"}, 0.2),
    ],
)
def test_costs_worked_out_by_hand(row, settings, likelihood):
    cost, _ = loss(row, [0.2, 0.3, 0.5], **settings)
    assert cost.item() == pytest.approx(-math.log(likelihood), abs=1e-6)


@pytest.mark.parametrize("p", [0.01, 0.5, 0.99])
@pytest.mark.parametrize(("row", "direction", "sign"), [(1, "sufficient", 1), (0, "necessary", -1)])
def test_a_step_on_the_penalty_lowers_the_violation(p, row, direction, sign):
    cost, logits = loss(row, [p, 1e-9, 1 - p], direction=direction)
    cost.backward()
    assert sign * ((logits - logits.grad).softmax(1)[0, 0] - p) > 1e-5


def test_a_certain_mistake_has_a_finite_cost_and_gradient():
    cost, logits = loss(0, [1, 1e-30, 1e-30], direction="necessary")
    cost.backward()
    assert cost.item() == pytest.approx(-math.log(2e-30))
    assert logits.grad.tolist() == [pytest.approx([1, -0.5, -0.5], abs=1e-4)]
