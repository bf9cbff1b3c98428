"""Compiled programs and the constraint layer, against closed forms and sums over all worlds."""

import math
from itertools import product

import numpy as np
import pytest
import torch

from instil import ConstraintLayer, InstilError, Program
from instil.relational.probability import elimination

ADDITION = """
carry(0, 0).
total(I, T) :- a(I, A), b(I, B), carry(I, C), T is A + B + C.
carry(J, C) :- total(I, T), J is I + 1, C is div(T, 10).
wrong :- total(I, T), D is mod(T, 10), \\+ sum(I, D).
wrong :- carry({0}, C), \\+ sum({0}, C).
right :- \\+ wrong.
"""


def grid(size):
    edges = (
        f"0.5 :: edge(n{i}_{j}, n{i + down}_{j + 1 - down})."
        for i, j, down in product(range(size), range(size), (0, 1))
        if max(i + down, j + 1 - down) < size
    )
    rules = "reach(n0_0). reach(Y) :- reach(X), (edge(X, Y) ; edge(Y, X))."
    return Program.parse(" ".join([*edges, rules])), f"reach(n{size - 1}_{size - 1})"


@pytest.mark.parametrize(("size", "chance"), [(2, 7 / 16), (3, 1135 / 4096), (5, 0.15205)])
def test_reachability_across_a_grid(size, chance):
    program, goal = grid(size)
    assert program.query(goal)["truth"][0] == pytest.approx(chance, abs=5e-6)


def test_query_and_compile_agree():
    program, goal = grid(3)
    assert float(program.compile(outputs=goal)()) == pytest.approx(program.query(goal)["truth"][0])


def test_a_program_that_is_too_hard_is_refused_with_the_fuzzy_logics():
    program, goal = grid(9)
    with pytest.raises(InstilError, match=r"out of reach.*'product' or 'godel'"):
        program.query(goal, limit=20_000)
    assert program.query(goal, logic="godel")["truth"][0] == 0.5


def adder(digits):
    groups = [f"{name}({at}, {{}})" for name in ("a", "b") for at in range(digits)]
    groups += [f"sum({at}, {{}})" for at in range(digits + 1)]
    return Program.parse(ADDITION.format(digits)).compile(
        inputs=[each.format(digit) for each in groups for digit in range(10)],
        exclusive=[each.format("_") for each in groups],
        outputs="right",
    )


def log_chance_of_sum(a, b, total):
    """By the forward algorithm over the carry."""
    logs, carries = 0.0, np.array([1.0, 0.0])
    for left, right, digit in zip(a, b, total, strict=False):
        totals = np.convolve(np.convolve(left, right), carries)
        carries = totals[[digit, digit + 10]]
        logs, carries = logs + math.log(carries.sum()), carries / carries.sum()
    return logs + math.log(carries[total[-1]])


@pytest.mark.parametrize("sharpness", [1, 9])
def test_adding_two_numbers_of_100_digits(sharpness, hundred_digits):
    chances = (
        (sharpness * torch.randn(2, 100, 10, dtype=torch.float64)).softmax(-1).requires_grad_()
    )
    total = [*torch.randint(10, (100,)).tolist(), 1]
    inputs = torch.cat([chances.flatten(), torch.eye(10)[total].flatten()])
    found = hundred_digits.log_prob(inputs)
    expected = log_chance_of_sum(*chances.detach().numpy(), total)
    assert found.item() == pytest.approx(expected, rel=1e-10)
    assert (expected < math.log(1e-250)) == (sharpness == 9)
    # The probability is linear in each digit's chances.
    (gradient,) = torch.autograd.grad(found, chances)
    np.testing.assert_allclose((gradient * chances.detach()).sum(-1), 1, rtol=1e-6)


@pytest.fixture(scope="module")
def hundred_digits():
    return adder(100)


def test_an_impossible_sum_has_no_weight():
    chances = torch.randn(4, 10).softmax(-1).flatten()
    module, sums = adder(2), torch.eye(10)[torch.tensor([[9, 9, 1], [8, 9, 1]])].flatten(1)
    never, once = module(torch.cat([chances.expand(2, -1), sums], 1))[:, 0]
    assert never == 0
    assert once == pytest.approx(chances[9::10].prod().item())


TANGLED = """
0.3 :: c. 0.6 :: p(X) :- e(X, Y), \\+ c.
r(X) :- p(X). r(Y) :- r(X), e(X, Y). q :- r(1), \\+ r(3). q :- d(1), c.
"""
FACTS = ["e(1, 2)", "e(2, 3)", "e(3, 1)", "e(2, 1)", "d(1)", "d(2)"]


@pytest.mark.parametrize("evidence", ["", ":- \\+ r(2), \\+ d(2)."])
def test_gradients_agree_with_finite_differences(evidence):
    module = Program.parse(TANGLED + evidence).compile(
        inputs=FACTS, exclusive="d(_)", outputs=["q", "r(_)"]
    )
    chances = (0.05 + 0.4 * torch.rand(3, 6, dtype=torch.float64)).requires_grad_()
    assert torch.autograd.gradcheck(module, chances)
    assert torch.autograd.gradcheck(module.log_prob, chances)


def test_the_gradient_is_exact_at_0_and_1():
    module = Program.parse("c :- a, b.").compile(inputs=["a", "b"], outputs="c")
    chances = torch.tensor([[0.0, 0.7], [1.0, 0.0]], requires_grad=True)
    module(chances).sum().backward()
    np.testing.assert_allclose(chances.grad, [[0.7, 0], [0, 1]])


def test_a_long_chain_of_evidence_does_not_underflow():
    program = Program.parse(r"""
        0.5 :: a.  n(X) :- between(1, 200, X).  :- n(X), \+ b(X).
        0.01 :: b(X) :- a, n(X).  0.0101 :: b(X) :- \+ a, n(X).
    """)
    expected = 1 / (1 + 1.01**200)
    assert program.query("a")["truth"][0] == pytest.approx(expected)
    assert float(program.compile(outputs="a")()) == pytest.approx(expected)


@pytest.mark.parametrize("logic", ["product", "lukasiewicz", "godel", "graded"])
def test_in_a_fuzzy_logic_a_cycle_adds_no_truth(logic):
    def truth(more):
        rules = "0.7 :: a. 0.8 :: b. 0.9 :: e. c :- a, b. c :- e, a. d :- c, e. f :- d, b."
        return Program.parse(rules + more).query("f", logic=logic)["truth"][0]

    assert truth("c :- c.") == pytest.approx(truth(""))
    assert truth("c :- f.") <= truth("") + 1e-12
    assert truth("c :- f.") == pytest.approx(truth("")) or logic == "graded"


LABELS = ["x", "y", "z", "k(1)", "k(2)", "k(3)", "free"]
CONSTRAINTS = (
    "some :- y ; z. :- x, \\+ some. :- k(1), \\+ x. :- k(2), y. :- y, z, \\+ k(3). idle :- free."
)
WORLDS = torch.tensor(
    [
        [x, y, z, k == 1, k == 2, k == 3, free]
        for x, y, z, free, k in product(*[(0, 1)] * 4, (1, 2, 3))
        if (y or z or not x) and (x or k != 1) and not (y and k == 2) and not (y and z and k != 3)
    ],
    dtype=torch.float64,
)


@pytest.mark.parametrize("scale", [1, 400])
def test_the_layer_agrees_with_a_sum_over_labellings(scale):
    layer = ConstraintLayer(Program.parse(CONSTRAINTS), LABELS, exclusive="k(_)")
    logits = scale * torch.randn(40, 7, dtype=torch.float64)
    alone = logits[:, [0, 1, 2, 6]]
    total = torch.logaddexp(alone, 0 * alone).sum(1) + logits[:, 3:6].logsumexp(1)
    joint = logits @ WORLDS.T - total[:, None]
    np.testing.assert_allclose(layer(logits), joint.softmax(1) @ WORLDS, atol=1e-9)
    np.testing.assert_allclose(layer.semantic_loss(logits), -joint.logsumexp(1), atol=1e-9)
    assert torch.equal(layer.likeliest(logits), WORLDS[joint.argmax(1)] > 0)
    true = torch.randint(len(WORLDS), (40,))
    expected = -joint.log_softmax(1)[range(40), true]
    np.testing.assert_allclose(layer.loss(logits, WORLDS[true]), expected, atol=1e-9)
    for function in (layer, layer.semantic_loss, lambda each: layer.loss(each, WORLDS[true][:4])):
        assert torch.autograd.gradcheck(function, logits[:4].clone().requires_grad_())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ConstraintLayer(Program.parse("a :- b."), ["a", "b"]), "concludes the label a"),
        (lambda: ConstraintLayer(Program.parse(":- a. :- \\+ a."), ["a"]), "probability of 0"),
        (lambda: ConstraintLayer(Program.parse(":- a."), ["a"])(torch.zeros(2)), "has 1 labels"),
        (
            lambda: ConstraintLayer(Program.parse(":- a."), ["a"]).loss(
                torch.zeros(2, 1), torch.eye(2)[:, 1:]
            ),
            "index 1 break",
        ),
        (
            lambda: Program.parse("0.5 :: a. :- a.").query("a", logic="godel"),
            "only as probabilities",
        ),
        (
            lambda: ConstraintLayer(Program.parse(":- on(a), on(bb)."), ["on(a)", "on(b)"]),
            "on.bb. is not",
        ),
        (lambda: ConstraintLayer(Program.parse(":- a."), ["a"])(np.zeros(1)), "torch tensor"),
        (lambda: Program.parse("0.3::h(_). q :- h(1).").compile(inputs="h(1)"), "also states h.1"),
        (lambda: Program.parse("0.3::h(1).").compile(exclusive="h(2)"), "matches no fact"),
        (lambda: Program.parse("a. :- a.").query("a"), "probability of 0"),
        (
            lambda: Program.parse("0.5 :: a.").compile(logic="godel").log_prob(),
            "gives truth values",
        ),
    ],
)
def test_a_misuse_is_named(attempt, message):
    with pytest.raises(InstilError, match=message):
        attempt()


def test_learned_alternatives_are_those_that_the_module_uses():
    facts = ["c(r)", "c(g)"]
    module = Program.parse("0.2::c(r). 0.3::c(g).").compile(
        learnable=facts, outputs=facts, exclusive="c(_)"
    )
    module.logits.data = torch.tensor([0.9, 0.6]).logit()
    assert module.learned() == pytest.approx({"c(r)": 0.6, "c(g)": 0.4})
    assert module().tolist() == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("kind", [torch.float32, torch.float64])
def test_a_sure_network_gets_a_finite_gradient(kind):
    module = Program.parse("q :- a.").compile(inputs="a", outputs="q")
    logits = torch.tensor([-95.0, 0], requires_grad=True)
    module.log_prob(logits.to(kind).softmax(0)[:1]).backward()
    assert logits.grad.isfinite().all() and logits.grad[0] > 0
    assert kind is torch.float32 or logits.grad.tolist() == pytest.approx([1, -1])


@pytest.mark.parametrize("is_eliminated", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_reachability_in_a_directed_graph_is_a_sum_over_worlds(seed, is_eliminated, monkeypatch):
    if not is_eliminated:
        monkeypatch.setattr(elimination, "_FREE_STEPS", -(10**9))
    random = np.random.default_rng(seed)
    starts, ends = np.divmod(random.choice(36, 13, replace=False), 6)
    chances = random.uniform(0.1, 0.9, 13).round(2)
    worlds = np.arange(2**13)[:, None] >> np.arange(13) & 1
    reached = np.eye(6, dtype=int)[[starts[0]] * len(worlds)]
    for at in [*range(13)] * 6:
        reached[:, ends[at]] |= reached[:, starts[at]] & worlds[:, at]
    expected = np.where(worlds, chances, 1 - chances).prod(1) @ reached
    facts = map("{}::edge({}, {}).".format, chances, starts, ends, strict=True)
    program = Program.parse(f"{' '.join(facts)} at({starts[0]}). at(Y) :- at(X), edge(X, Y).")
    for goals in ([f"at({n})" for n in range(6)], ["at(3)"]):
        found = program.compile(outputs=goals)().double()
        np.testing.assert_allclose(found, [expected[int(goal[3])] for goal in goals], atol=1e-6)
