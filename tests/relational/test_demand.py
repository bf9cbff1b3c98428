import pytest
import torch

from instil import InstilError, Program

STEPS = "t(T) :- between(1, 1000, T). "
CHAIN = "".join(f"e({n}, {n + 1}). " for n in range(400))


def answers(text, goal, **options):
    return Program.parse(text).query(goal, **options).to_numpy().tolist()


@pytest.mark.parametrize(
    "body",
    [
        "T > 0, P is T - 1, s(P, a)",
        "s(P, a), P is T - 1, \\+ T = 0",
        "t(T), P is T - 1, s(P, a)",
        "s(P, a), t(T), T is P + 1",
        "t(T), s(T - 1, a)",
    ],
)
def test_a_chain_takes_work_in_proportion_to_its_length(body):
    text = STEPS + f"s(0, a). 0.999 :: s(T, a) :- {body}."
    assert answers(text, "s(1000, a)", limit=20_000) == [[pytest.approx(0.999**1000)]]


@pytest.mark.parametrize(
    ("rule", "goal", "count"),
    [
        ("p(X, Y), e(Y, Z)", "p(0, X)", 400),
        ("e(X, Y), p(Y, Z)", "p(390, X)", 10),
        ("e(X, Y), p(Y, Z)", "p(0, 400)", 1),
    ],
)
def test_only_the_paths_that_are_asked_for_are_grounded(rule, goal, count):
    text = CHAIN + f"p(X, Y) :- e(X, Y). p(X, Z) :- {rule}."
    with pytest.raises(InstilError, match="past the limit"):
        answers(text, "p(X, Y)", limit=5000)
    assert len(answers(text, goal, limit=5000)) == count


@pytest.mark.parametrize(
    ("text", "goal", "expected"),
    [
        ("0.5 :: heads(_).", "heads(1), heads(2), heads(1)", [[0.25]]),
        ("same(X, X). n(1).", "same(A, B), n(B), same(B, C)", [[1, 1, 1, 1]]),
        ("n(0). n(Y) :- n(X), Y is X + 1. a.", "a", [[1]]),
        ("0.3 :: even(0). even(N) :- N > 0, \\+ even(N - 1).", "even(7)", [[0.7]]),
        ("z(0). c(0). c(N) :- \\+ z(N), c(N - 1).", "c(40)", [[1]]),
        ("n(1). n(2). p(3). p(X) :- p(X + 1), n(X).", "p(1)", [[1]]),
        ("n(3). stop(X) :- n(X). p(0). p(Y) :- p(X), \\+ stop(X), Y is X + 1.", "p(3)", [[1]]),
        (
            "f(0, 0). f(1, 1). f(N, A + B) :- N > 1, f(N - 1, A), f(N - 2, B).",
            "f(30, F)",
            [[832040, 1]],
        ),
    ],
)
def test_the_goal_makes_a_program_finite(text, goal, expected):
    assert answers(text, goal, limit=5000) == [pytest.approx(row) for row in expected]


def test_outputs_do_the_same_for_a_module():
    module = Program.parse("s(T) :- T > 0, s(T - 1), go. s(0).").compile(
        inputs="go", outputs="s(9)"
    )
    assert module.outputs == ["s(9)"]
    assert module(torch.tensor([0.25])).item() == 0.25
