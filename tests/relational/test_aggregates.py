import pytest

from instil import InstilError, Program

FACTS = """e(a, b). e(a, c). e(b, c). e(b, c). n(a). n(b). n(c). w(a, 1.5). w(b, 1.5). w(c, 4).
    0.5 :: u(a). degree(X, N) :- n(X), aggregate_all(count, e(X, _), N).
    own(N) :- aggregate_all(count, own(_), N)."""


@pytest.mark.parametrize(
    ("goal", "rows"),
    [
        ("aggregate_all(count, e(_, _), N)", [[3, 1]]),
        ("degree(X, N)", [["a", 2, 1], ["b", 1, 1], ["c", 0, 1]]),
        ("aggregate_all(sum(2 * W), w(_, W), S), aggregate_all(max(W), w(_, W), M)", [[14, 4, 1]]),
        ("n(X), aggregate_all(min(W), (e(X, Y), w(Y, W)), M)", [["a", 1.5, 1], ["b", 4, 1]]),
        ("w(X, _W), aggregate_all(count, (w(_, V), V > _W), 0)", [["c", 1]]),
        ("aggregate_all(sum(D), degree(_, D), N)", [[3, 1]]),
        ("aggregate_all(count, (n(X), \\+ aggregate_all(count, e(X, _), 0)), N)", [[2, 1]]),
        ("u(X), degree(X, N)", [["a", 2, 0.5]]),
    ],
)
@pytest.mark.parametrize("proof", [False, True])
def test_certain_facts_are_counted(goal, rows, proof):
    found = Program.parse(FACTS).query(goal, proof=proof)
    assert found.loc[:, :"truth"].to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ("aggregate_all(count, u(_), N)", "only over certain facts"),
        ("own(N)", "own conclusion"),
        ("aggregate_all(bag(X), n(X), L)", "no lists"),
        ("aggregate_all(sum(X), n(X), S)", "not always a number"),
        ("aggregate_all(sum(Z), w(_, _), S)", "gives Z no value"),
        ("N = count(n(_))", r"aggregate_all\(count, Goal, N\)"),
        ("N is count(n(_))", r"aggregate_all\(count, Goal, N\)"),
    ],
)
def test_what_cannot_be_counted_is_refused(goal, words):
    with pytest.raises(InstilError, match=words):
        Program.parse(FACTS).query(goal)


def test_inputs_are_not_counted():
    with pytest.raises(InstilError, match="only over certain facts"):
        Program.parse(FACTS).compile(inputs="e(c, a)", outputs="degree(_, _)")
