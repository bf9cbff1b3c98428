"""The stopping rule of the published experiments."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from support import TWO_BOXES, two_boxes

from instil import KBANN, Theory

TOWELL = runpy.run_path(str(Path(__file__).parent.parent / "reproduction/towell.py"))


@pytest.mark.parametrize(
    ("fitted_share", "accuracies", "stops"),
    [
        (0.99, [0.99], True),
        (0.98, [0.99], False),
        (0.5, [0.9] * 5, False),
        (0.5, [0.9] * 6, True),
        (0.5, [0.9] * 5 + [0.91], False),
        (0.5, [0.89] * 99, False),
        (0.5, [0.89] * 100, True),
    ],
)
def test_the_rule_has_three_ways_to_stop(fitted_share, accuracies, stops):
    assert TOWELL["should_stop"](np.array([fitted_share]), np.array([accuracies]).T) == [stops]


def test_networks_that_train_together_end_as_in_a_loop_of_torchs_own():
    X, y = two_boxes(120)
    knowledge, sample = Theory.parse(TWO_BOXES).bind_rows(X, y)
    tables, method = [sample.take(np.arange(60) + start) for start in (0, 60)], KBANN(omega=4)
    fits = TOWELL["fit_as_towell"](method, knowledge, tables, 0, batch_size=60, learning_rate=0.02)
    for seed, (table, fit) in enumerate(zip(tables, fits, strict=True)):
        own = knowledge.refit(table)
        torch.manual_seed(seed)
        network = method.inject(own)
        x, facts = map(torch.tensor, (own.encoder.transform(table.values), own.facts(table.values)))
        optimiser = torch.optim.Adam(network.parameters(), 0.02)
        for _ in range(fit.epochs):
            optimiser.zero_grad()
            network.loss(x, torch.tensor(table.labels), facts).backward()
            optimiser.step()
        torch.testing.assert_close(
            fit.stopped.module(x, facts), network(x, facts), atol=0.01, rtol=0
        )
