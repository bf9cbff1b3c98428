import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import TWO_BOXES, mlp, two_boxes
from torch import nn

from instil import KBANN, KILL, KINS, Anchor, Theory
from instil.engine.order import Order
from instil.engine.rows import Rows
from instil.engine.settings import Settings
from instil.engine.trainer import Member, train
from instil.methods.anchor.network import AnchorInjector
from instil.methods.plain import Plain

X, Y = two_boxes(200)
KNOWLEDGE, SAMPLE = Theory.parse(TWO_BOXES).bind_rows(X.assign(j=X.j > 0), Y)
SETTINGS = Settings(learning_rate=0.01, batch_size=16, patience=24)


class Last(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.out = nn.GRU(1, 3, batch_first=True), nn.Linear(3, 2)

    def forward(self, x):
        return self.out(self.rnn(x[:, :3, None])[0][:, -1])


HOSTS = {
    "mapped": lambda: nn.Sequential(
        nn.Linear(11, 6, bias=False), nn.BatchNorm1d(6), mlp(6, 2), nn.Softmax(1)
    ),
    "dropout": lambda: nn.Sequential(nn.Linear(11, 6), nn.Dropout(0.3), nn.Linear(6, 2)),
    "recurrent": Last,
}


def members(injector, host=None, validate=False):
    """Three that differ in rows, length, seed and decay."""
    made = []
    for seed, (rows, steps) in enumerate([(200, 60), (10, 21), (90, 43)]):
        sample = SAMPLE.take(np.arange(rows))
        knowledge = KNOWLEDGE.refit(sample)
        if host:
            module = injector.inject(HOSTS[host](), knowledge)
        else:
            module = injector.build(knowledge, Settings((8, 4), 0.01, 16), seed)
        split = np.split(np.arange(rows), [rows * 3 // 4]) if validate else (None, None)
        made.append(
            Member(module, Rows.of(sample, knowledge, module), steps, seed, seed / 50, *split)
        )
    return made


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize(
    ("injector", "host"),
    [
        (each, None)
        for each in (
            Plain(),
            KINS(),
            KINS("fc2", "product"),
            KILL(),
            KILL("lambda"),
            KBANN(),
            AnchorInjector(Anchor(denoise=True)),
        )
    ]
    + [(KINS(), host) for host in HOSTS],
    ids=repr,
)
def test_a_member_of_a_population_matches_itself_trained_alone(injector, host, validate):
    population = members(injector, host, validate)
    for member, together in zip(population, train(population, SETTINGS), strict=True):
        (alone,) = train([member], SETTINGS)
        assert together.steps == alone.steps > 0
        torch.testing.assert_close(together.state, alone.state, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("injector", [Plain(), KINS(), KILL(), KBANN()], ids=repr)
def test_the_code_for_other_devices_trains_as_the_cpus_does(injector, validate, monkeypatch):
    """No member's steps are a whole number of rounds."""
    population = members(injector, validate=validate)
    expected = train(population, SETTINGS)
    monkeypatch.setattr("instil.engine.trainer.is_cpu", lambda _: False)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    for found, wanted in zip(train(population, SETTINGS), expected, strict=True):
        assert found.steps == wanted.steps
        torch.testing.assert_close(found.state, wanted.state, atol=1e-5, rtol=1e-4)


def test_it_matches_an_ordinary_loop_with_torchs_adam():
    network, x = mlp(11, 8, 2), torch.from_numpy(KNOWLEDGE.encoder.transform(SAMPLE.values))
    module = Plain().inject(network, KNOWLEDGE)
    member = Member(module, Rows.of(SAMPLE, KNOWLEDGE, module), steps=50, seed=3, decay=0.01)
    checkpoint, _ = train([member, replace(member, seed=4)], SETTINGS)

    weights, biases = ([getattr(network[i], kind) for i in (0, 2)] for kind in ("weight", "bias"))
    optimiser = torch.optim.Adam(
        [{"params": weights, "weight_decay": 0.01}, {"params": biases}], 0.01
    )
    for rows in Order([np.arange(200)], [3], np.array([0])).take(50 * 16).reshape(50, 16):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(x[rows]), torch.tensor(SAMPLE.labels[rows])).backward()
        optimiser.step()
    torch.testing.assert_close(checkpoint.load(module)(x), network(x), atol=1e-4, rtol=1e-4)


def test_each_pass_sees_each_row_once():
    order = Order([np.arange(7)], [0], np.array([0]))
    passes = np.concatenate([order.take(5)[0] for _ in range(700)]).reshape(-1, 7)
    assert (np.sort(passes) == np.arange(7)).all()
    assert len(np.unique(passes, axis=0)) > 400


@pytest.mark.parametrize("validate", [False, True])
def test_a_member_that_diverges_is_reported_and_harms_no_other(validate):
    population = members(KINS(), validate=validate)
    healthy = train(population, SETTINGS)
    population[0].rows.numbers[5] = torch.inf
    checkpoints = train(population, SETTINGS)
    assert [checkpoint.diverged for checkpoint in checkpoints] == [True, False, False]
    for spared, expected in zip(checkpoints[1:], healthy[1:], strict=True):
        torch.testing.assert_close(spared.state, expected.state, atol=1e-5, rtol=1e-4)


def test_training_stops_early_and_keeps_the_best_weights():
    noise = replace(SAMPLE, labels=np.random.default_rng(0).integers(2, size=200))
    module = Plain().build(KNOWLEDGE, Settings((32,), 0.01, 16), 0)
    rows = Rows.of(noise, KNOWLEDGE, module)
    held_out = np.arange(150, 200)
    (checkpoint,) = train([Member(module, rows, 10**7, 0, 0, np.arange(150), held_out)], SETTINGS)
    x = torch.from_numpy(KNOWLEDGE.encoder.transform(noise.values[held_out]))
    logits, labels = checkpoint.load(module)(x), torch.tensor(noise.labels[held_out])
    assert checkpoint.loss == pytest.approx(
        nn.functional.cross_entropy(logits, labels).item(), 1e-4
    )
    assert checkpoint.error == pytest.approx((logits.argmax(1) != labels).float().mean().item())


def test_modules_and_global_random_state_are_untouched():
    population = members(KINS(), "dropout")
    before, random_state = copy.deepcopy(population[0].module.state_dict()), torch.get_rng_state()
    train(population, SETTINGS)
    torch.testing.assert_close(population[0].module.state_dict(), before, atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
