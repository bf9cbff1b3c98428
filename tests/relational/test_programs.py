from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch

from instil import InstilError, InstilNotice, Program

FAMILY = Program.read(Path(__file__).parents[2] / "examples/family.pl")
ANCESTORS = "ancestor(X, Y) :- parent(X, Y). ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z)."
EVEN = "even(0). even(s(X)) :- odd(X). odd(X) :- \\+ even(X)."


def answers(text, goal, **options):
    return Program.parse(text).query(goal, **options).to_numpy().tolist()


def test_the_family():
    assert FAMILY.query("grandparent(abraham, X)").to_numpy().tolist() == [
        ["esau", 1],
        ["jacob", 1],
        ["kedar", 0.7],
    ]
    assert FAMILY.query("?- founder(X), \\+ ancestor(X, esau).")["X"].tolist() == [
        "hagar",
        "rachel",
    ]
    assert FAMILY.query("parent(isaac, abraham)").empty


def test_a_name_that_the_program_lacks_is_told():
    with pytest.warns(InstilNotice, match=r"never names 'abrham'\. Is it 'abraham'"):
        assert FAMILY.query("parent(abrham, X)").empty


def test_a_chain_of_twelve_has_66_ancestor_pairs():
    chain = " ".join(f"parent({n}, {n + 1})." for n in range(11))
    pairs = [[a, b, 1] for a in range(12) for b in range(a + 1, 12)]
    assert answers(chain + ANCESTORS, "ancestor(X, Y)") == pairs
    assert len(pairs) == 66


def test_even_and_odd_to_depth_fifty():
    with pytest.warns(InstilNotice, match="gives X a value, so it ranges over every term"):
        module = Program.parse(EVEN).compile(depth=50)
    true = {atom for atom, truth in zip(module.outputs, module(), strict=True) if truth}
    assert true == {f"{['even', 'odd'][n % 2]}({'s(' * n}0{')' * n})" for n in range(51)}


def test_the_depth_follows_the_goal_and_a_cut_is_told():
    counting = "n(0). n(s(X)) :- n(X)."
    with pytest.warns(InstilNotice, match="more than 30 deep"):
        assert answers(counting, f"n({'s(' * 30}0{')' * 30})") == [[1]]
    assert answers(counting, "n(X)", depth=2) == [[0, 1], ["s(0)", 1], ["s(s(0))", 1]]


@pytest.mark.parametrize("logic", ["godel", "product", "lukasiewicz"])
def test_a_cycle_adds_no_truth(logic):
    assert answers("0.3 :: q. p :- q. p :- p.", "p", logic=logic) == [[0.3]]
    assert answers("p :- q. q :- p.", "p", logic=logic) == []


@pytest.mark.parametrize(
    ("logic", "truth"), [("godel", 0.5), ("product", 1 - 0.6 * 0.7), ("lukasiewicz", 0.6)]
)
def test_outside_cycles_the_logic_is_the_users(logic, truth):
    text = "0.5 :: a. 0.8 :: b. p :- a, b. 0.3 :: p."
    assert answers(text, "p", logic=logic) == [[pytest.approx(truth)]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (
            "f(0, 1). f(M, G) :- f(N, F), N < 15, M is N + 1, G is F * M. p(G) :- f(15, G).",
            [1307674368000],
        ),
        ("v(1.5). v(4). p(Y) :- v(X), Y is X / 2.", [0.75, 2]),
        ("p(X) :- between(1, 7, X), mod(X, 3) = 1, \\+ X > 5.", [1, 4]),
        ("p(0). stop(2). p(X + 1) :- p(X), \\+ stop(X).", [0, 1, 2]),
        ("n(1). n(2). n(3). p(X) :- n(X), (n(Y) => Y =< X).", [3]),
        ("n(1). n(2). n(3). p(X) :- n(X), \\+ between(2, 5, X).", [1]),
        ("n(a). n('b'). n(\"C d\"). p(X) :- n(X), X in ['a', \"C d\", z].", ["C d", "a"]),
        ("n('x). #include \"y\". %'). p(X) :- n(X).", ['x). #include "y". %']),
        ("n(f(a)). n(g(b)). p(X) :- n(X), X \\= f(_).", ["g(b)"]),
        ("box(pair(a, b)). p(X) :- box(B), B = pair(_, X).", ["b"]),
    ],
)
def test_arithmetic_negation_and_names(text, values):
    assert [value for value, _ in answers(text, "p(X)")] == values


def test_a_proof_shows_each_step_and_never_goes_in_a_circle():
    text = "edge(a, b).\n0.5 :: edge(b, c). edge(b, a).\npath(X, Y) :- edge(X, Y).\n"
    text += "path(X, Z) :- path(X, Y), edge(Y, Z), \\+ shut(Y).\n0.1 :: shut(b)."
    ((_, proof),) = answers(text, "path(a, c)", proof=True, logic="godel")
    assert proof.splitlines() == [
        "0.5 :: path(a, c)  % line 4",
        "  path(a, b)  % line 3",
        "    edge(a, b)  % line 1",
        "  0.5 :: edge(b, c)  % line 2",
        "  0.9 :: \\+ shut(b)",
    ]


def digits(rules, places, **options):
    inputs = [f"d({place}, {digit})" for place in places for digit in range(10)]
    exclusive = [f"d({place}, _)" for place in places]
    return Program.parse(rules).compile(inputs=inputs, exclusive=exclusive, **options)


def test_exclusive_alternatives_add_up_through_several_rules():
    rules = """two(S) :- d(a, X), d(b, Y), S is X + Y.
               three(T) :- two(S), d(c, Z), T is S + Z.
               large :- three(T), T > 20."""
    chances = torch.rand(4, 3, 10, dtype=torch.float64).softmax(-1)
    found = digits(rules, "abc", outputs=["three(_)", "large"])(chances.flatten(1)).numpy()
    for row, (a, b, c) in zip(found, chances.numpy(), strict=True):
        exact = np.convolve(np.convolve(a, b), c)
        np.testing.assert_allclose(row, [*exact, exact[21:].sum()])


def test_alternatives_that_may_both_hold_do_not_add_up():
    chances = torch.full((20,), 0.1)
    module = digits("p :- d(a, 1) ; d(b, 1). q :- d(a, 1), d(a, 2).", "ab", outputs=["p", "q"])
    assert module(chances).tolist() == pytest.approx([0.19, 0])
    with pytest.raises(InstilError, match="sum to more than 1"):
        module(2 * chances)


@pytest.mark.parametrize("logic", ["godel", "product"])
def test_gradients_match_finite_differences_through_cycles_and_negation(logic):
    edges = [f"parent({a}, {b})" for a, b in product(range(3), repeat=2)]
    text = ANCESTORS + " far(X, Y) :- ancestor(X, Y), \\+ parent(X, Y). any :- far(_, _)."
    module = Program.parse(text).compile(inputs=edges, logic=logic)
    truths = (0.2 + 0.6 * torch.rand(2, 9, dtype=torch.float64)).requires_grad_()
    assert torch.autograd.gradcheck(module, truths)
    assert torch.equal(module(truths)[1], module(truths[1]))
    assert module(truths.expand(5, 2, 9)).shape == (5, 2, len(module.outputs))


def test_an_input_replaces_a_stated_fact_and_a_learnable_one_starts_from_it():
    module = Program.parse("a. 0.6 :: b. p :- a, b. q(1).").compile(
        inputs="a", learnable="b", outputs=["p", "q(2)"]
    )
    assert module(torch.tensor([[0.2], [0.9]])).flatten().tolist() == pytest.approx(
        [0.12, 0, 0.54, 0]
    )
    assert module.learned() == {"b": pytest.approx(0.6)}
    for wrong, words in [([2.0], "between 0 and 1"), ([0.1, 0.1], "has 1 inputs")]:
        with pytest.raises(InstilError, match=words):
            module(torch.tensor(wrong))


NUMBERS = "".join(f"n({n}). " for n in range(200))


@pytest.mark.parametrize(
    ("text", "goal", "words"),
    [
        ("p :- \\+ p.", "p", "not stratified: p depends on \\+ p"),
        ("a. p :- a, \\+ q. q :- p.", "q", "not stratified"),
        (
            NUMBERS + "p(A, B, C, D) :- n(A), n(B), n(C), n(D).",
            "p(A, B, C, D)",
            "1,600,000,000 ground",
        ),
        ("n(0). n(Y) :- n(X), Y is X + 1.", "n(1)", "more than 500 different numbers"),
        (
            NUMBERS + "m(A) :- n(A). p(A, B) :- m(A), m(B).",
            "p(A, B)",
            "more than 5,000 ground rules",
        ),
        ("p(X) :- between(1, 1e12, X).", "p(1)", "past the limit"),
        ("n(2). n(Y) :- n(X), Y is X * X.", "n(1)", "exact only below"),
        ("p(X) :- X > 3.", "p(X)", "unsafe: nothing gives X"),
        ("parent(a, b). p(X) :- parnet(X, _).", "p(X)", "1:23: No fact or rule defines 'parnet'"),
        ("parent(a, b).", "parent(X)", "takes 2 argument(s), not 1"),
        ("p(16). r(Y) :- p(X), Y is root(X).", "r(Y)", "root(X) is not a number"),
        ("born(a, 1990-05-12).", "born(X, D)", "Quote this"),
        ("p(X) :- member(X, y).", "p(X)", "Write X in [a, b]"),
        (":- dynamic p/1.", "p(X)", "Delete this directive"),
        ("p(a)\np(b).", "p(X)", "full stop missing"),
        ("p. :- p.", "p", "probability of 0"),
        ("p([a]).", "p(X)", "cannot be an argument"),
        ("1.5 :: p.", "p", "between 0 and 1"),
        ("p.", "p. p", "not one goal"),
        ("p.", "X", "not a goal"),
    ],
)
def test_mistakes_are_named(text, goal, words):
    with pytest.raises(InstilError) as caught:
        Program.parse(text).query(goal, limit=5000)
    assert words in str(caught.value)


def test_a_truth_prints_back():
    assert str(Program.parse("0.25::p(X) :- q(X).")) == "0.25 :: p(X) :- q(X)."


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda p: p.query("X is foo(1)"), "not a number"),
        (lambda p: p.query("p(X), X < foo(2)"), "not a number"),
        (lambda p: p.query("p(X), Y is abs(X, 2)"), "takes 1 argument"),
        (lambda p: p.query("p(X) + 1"), "<goal>:1"),
        (lambda p: p.query("p(9007199254740993)"), "too large"),
        (lambda p: Program.parse("id(9007199254740993)."), "too large"),
        (lambda p: p.compile(inputs=["p(abs(-3))"]), "Write the value"),
        (lambda p: p.compile(outputs=["p(1 + 2)"]), "Write the value"),
    ],
)
def test_mistakes_in_numbers_are_named(attempt, message):
    with pytest.raises(InstilError, match=message):
        attempt(Program.parse("p(3)."))
