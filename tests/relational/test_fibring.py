from copy import deepcopy

import pytest
import torch
from torch import nn

from instil import FANN, Fibred, InstilError, Program

pytestmark = pytest.mark.filterwarnings("ignore:.*ranges over every term")

EVEN = Program.parse("even(0). even(s(X)) :- odd(X). odd(X) :- \\+ even(X).")
FAR = torch.tensor([[-1000.0], [-0.37], [2.5], [1000.0]], dtype=torch.float64)


def line(slope, offset=0.0):
    layer = nn.Linear(1, 1, dtype=torch.float64)
    nn.init.constant_(layer.weight, slope)
    nn.init.constant_(layer.bias, offset)
    return layer


def test_a_square_and_a_cubic_are_exact_far_out_and_weights_stay():
    square = Fibred(line(1), line(1))
    cubic = Fibred(Fibred(line(2, -3), line(1, 5)), line(1, -7))
    before = deepcopy(cubic.state_dict())
    torch.testing.assert_close(square(FAR), FAR**2, rtol=1e-9, atol=0)
    torch.testing.assert_close(cubic(FAR), 2 * FAR**3 - 3 * FAR**2 + 5 * FAR - 7, rtol=1e-9, atol=0)
    torch.testing.assert_close(cubic.state_dict(), before, rtol=0, atol=0)


def test_the_inner_network_may_be_fibred_too():
    square = Fibred(line(1), line(1))
    torch.testing.assert_close(Fibred(line(1), square)(FAR), FAR**4)
    torch.testing.assert_close(Fibred(line(1), square, weights="inner.weight")(FAR), FAR**3)


@pytest.mark.parametrize("seed", range(3))
def test_a_quadratic_trained_near_zero_holds_at_ten(seed):
    torch.manual_seed(seed)
    network, x = Fibred(nn.Linear(1, 1), nn.Linear(1, 1)), torch.linspace(-1, 1, 50)[:, None]
    optimiser = torch.optim.Adam(network.parameters(), lr=0.05)
    for _ in range(500):
        optimiser.zero_grad()
        (network(x) - (3 * x**2 - 2 * x + 1)).square().mean().backward()
        optimiser.step()
    assert network(torch.tensor([[10.0]])).item() == pytest.approx(281, rel=0.01)


def test_fann_converges_to_13_over_51():
    network = FANN(EVEN, depth=12)
    assert [network.levels[atom] for atom in ("even(s(0))", "odd(s(0))")] == [3, 4]
    assert network.fixed_point() == pytest.approx(13 / 51, abs=4.0**-26)
    assert any(isinstance(part, Fibred) for part in network.modules())


def test_one_step_of_fann_is_t_p_on_every_interpretation():
    network = FANN(Program.parse("a. b :- a, \\+ c. b :- d. c :- a. d :- b, c."), depth=0)
    worlds = [{atom for n, atom in enumerate("abcd") if bits >> n & 1} for bits in range(16)]
    values = network(torch.tensor([network.encode(world) for world in worlds]))
    for world, value in zip(worlds, values, strict=True):
        a, b, c, d = (atom in world for atom in "abcd")
        holds = {"a": True, "b": (a and not c) or d, "c": a, "d": b and c}
        assert network.decode(value) == [atom for atom in holds if holds[atom]]


def test_fann_refuses_more_atoms_than_a_number_holds():
    with pytest.raises(InstilError, match="28 ground atoms"):
        FANN(EVEN, depth=13)


def test_fann_encodes_no_atoms_as_a_float():
    encoded = FANN(Program.parse("a.")).encode([])
    assert encoded == 0
    assert isinstance(encoded, float)
