import copy

import pytest
import torch
from support import TWO_BOXES, descend, mlp, two_boxes
from torch import nn

from instil import KILL, KINS, InstilError, Theory

X, Y = two_boxes(64)
KNOWLEDGE = Theory.parse(TWO_BOXES).bind(X, Y)
INPUTS, LABELS, FACTS = KNOWLEDGE.inputs(X), KNOWLEDGE.labels(Y), KNOWLEDGE.encode(X)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2, self.out = nn.Linear(10, 10), nn.Linear(10, 10), nn.Linear(10, 2)

    def forward(self, x):
        return self.out(x + self.fc2(self.fc1(x).relu()))


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.rnn = kind(2, 4, batch_first=True, bidirectional=True)
        self.out = nn.Linear(8, 2)

    def forward(self, x):
        return self.out(self.rnn(x.view(len(x), 5, 2))[0][:, -1])


class OneProbability(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = mlp(10, 4, 1)

    def forward(self, x):
        return torch.sigmoid(self.body(x)).squeeze(1)


def normed():
    return nn.Sequential(nn.Linear(10, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 2))


def convolutional():
    return nn.Sequential(
        nn.Unflatten(1, (1, 10)), nn.Conv1d(1, 3, 3), nn.Flatten(), nn.Linear(24, 2)
    )


@pytest.mark.parametrize(
    ("make", "at"),
    [
        (normed, None),
        (normed, "2"),
        (Residual, "fc2"),
        (convolutional, None),
        (convolutional, "3"),
        (lambda: Recurrent(nn.LSTM), "rnn"),
        (lambda: Recurrent(nn.GRU), "out"),
        (OneProbability, "body"),
        (
            lambda: nn.Sequential(
                nn.Unflatten(1, (5, 2)), nn.Linear(2, 1), nn.Flatten(), mlp(5, 2)
            ),
            None,
        ),
    ],
)
def test_untrained_it_equals_its_host_which_training_leaves_alone(make, at):
    host = make().eval()
    weights = copy.deepcopy(host.state_dict())
    educated = KINS(at=at).inject(host, KNOWLEDGE)
    torch.testing.assert_close(educated(INPUTS, FACTS), host(INPUTS), atol=1e-6, rtol=0)
    descend(educated, INPUTS, LABELS, FACTS, steps=5)
    assert not torch.allclose(educated(INPUTS, FACTS), educated(INPUTS, FACTS.flip(0)))
    assert all(torch.equal(host.state_dict()[name], kept) for name, kept in weights.items())


def test_it_is_the_network_with_the_truths_joined_to_a_layers_inputs():
    educated = KINS(at="2", trainable=False).inject(mlp(10, 6, 2), KNOWLEDGE)
    descend(educated, INPUTS, LABELS, FACTS, steps=5)
    first, _, last = educated.host.network
    joined = torch.cat(
        [first(INPUTS).relu(), torch.tensor(KNOWLEDGE.truth(X, "godel").to_numpy()).float()], 1
    )
    weight = torch.cat([last.weight, educated.host.widening.weight], 1)
    torch.testing.assert_close(educated(INPUTS, FACTS), joined @ weight.T + last.bias)


@pytest.mark.parametrize("injector", [KINS(), KILL(weight=0)], ids=repr)
@pytest.mark.parametrize("ending", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)], ids=repr)
def test_there_is_never_a_double_softmax(injector, ending):
    body = mlp(10, 4, 2)
    loss = injector.inject(nn.Sequential(body, ending), KNOWLEDGE).loss(INPUTS, LABELS, FACTS)
    torch.testing.assert_close(loss, nn.functional.cross_entropy(body(INPUTS), LABELS))


def test_one_output_is_the_second_class():
    host = OneProbability()
    expected = nn.functional.binary_cross_entropy(host(INPUTS), LABELS.float())
    for network in (host, host.body):
        loss = KINS().inject(network, KNOWLEDGE).loss(INPUTS, LABELS, FACTS)
        torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize(("neck", "moves"), [(":-", True), ("::-", False)])
def test_fixed_rules_never_move_even_under_weight_decay(neck, moves):
    knowledge = Theory.parse(f"p {neck} a > 1, b < 0. q :- a < -1, c < 0.").bind(X, Y)
    educated, facts = KINS().inject(mlp(10, 4, 2), knowledge), knowledge.encode(X)
    before = educated.signals(facts)
    descend(educated, INPUTS, LABELS, facts, weight_decay=0.5)
    changed = (educated.signals(facts) != before).any(0)
    assert changed.tolist() == [moves, True]


def test_mistakes_about_the_host():
    with pytest.raises(InstilError, match=r"no layer 'fc3'\. Did you mean"):
        KINS(at="fc3").inject(Residual(), KNOWLEDGE)
    with pytest.raises(InstilError, match="there are 2 classes"):
        KINS().inject(mlp(10, 3), KNOWLEDGE)(INPUTS, FACTS)
    host = Residual()
    host.spare = nn.Linear(1, 1)
    with pytest.raises(InstilError, match="never calls its layer 'spare'"):
        KINS(at="spare").inject(host, KNOWLEDGE)(INPUTS, FACTS)
