import pytest

from instil import InstilError, InstilNotice, Program

TREES = "t(a). t(f(X, Y)) :- t(X), t(Y)."
PEANO = (
    "nat(0). nat(s(X)) :- nat(X). plus(0, X, X) :- nat(X). plus(s(X), Y, s(Z)) :- plus(X, Y, Z)."
)
SIX = "s(" * 6 + "0" + ")" * 6


def numbers(count):
    return f"n(X) :- between(1, {count}, X). "


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TREES, r"ground rules for t\(X\), t\(Y\)"),
        ("t(a). t(b). t(Z) :- t(X), t(Y), X \\= Y, Z = f(X, Y).", "multiplies its terms"),
        ("t(a). " + "".join(f"t({f}(X)) :- t(X). " for f in "fghi"), "multiplies its terms"),
        ("q(f(a, b)). p(X) :- \\+ q(X).", "multiplies its terms"),
        ("t(a). t(f(X, X, X, X, X, X, X, X)) :- t(X).", "large terms"),
        ("p(0, 0). p(X + 1, Y) :- p(X, Y). p(X, Y + 1) :- p(X, Y).", "different numbers"),
        (numbers(200) + "p(A, B, C, D) :- n(A), n(B), n(C), n(D), A < B, B < C.", "rules for"),
        (numbers(300) + "p :- n(A), n(B), n(C), A + B + C < 0.", "computations for"),
        (numbers(300) + "e(h, X) :- n(X). p(A, B, C) :- e(H, A), e(H, B), e(H, C).", "rules for"),
        (numbers(300) + "b(1, 1). p(A, B, C) :- n(A), n(B), n(C), \\+ b(A, B).", "rules for"),
        ("p(A, B) :- between(1, 5000, A), between(1, 5000, B).", "rules for"),
    ],
)
@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_an_explosion_is_foreseen(text, words):
    with pytest.raises(InstilError, match=words):
        Program.parse(text).compile()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (numbers(200) + "p(A) :- n(A), n(B), n(C).", 200),
        (numbers(60) + "p(C) :- n(A), n(B), n(C), B is A + 1, C is B + 1.", 58),
        (numbers(200) + "p(f(A, B)) :- n(A), n(B), A < 4, B < 4.", 9),
        (numbers(200) + "big(X) :- n(X), X > 2. p(f(A, B)) :- n(A), n(B), \\+ big(A).", 400),
        ("p(0). p(Y) :- p(X), X < 900, Y is X + 1.", 901),
        ("p(1). p(Y) :- p(X), Y is mod(X * 2, 907).", 906),
        (numbers(450) + "d(1, 0.5). d(X + 1, D + 1) :- d(X, D), n(X). p(D) :- d(_, D).", 451),
    ],
)
def test_a_program_within_the_limit_is_not_taken_for_one(text, count):
    assert len(Program.parse(text).query("p(X)", limit=10_000)) == count


def test_a_lower_depth_is_a_mend_and_a_huge_one_is_refused():
    assert len(Program.parse(TREES).query("t(X)", depth=4)) == 677
    chain = Program.parse("t(a). t(s(X)) :- t(X).")
    assert len(chain.query("t(X)", depth=600)) == 601
    with pytest.raises(InstilError, match="nest at most"):
        chain.query("t(X)", depth=100_000)


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_the_default_depth_never_changes_an_answer():
    program = Program.parse(PEANO + f"fits :- plus({SIX}, {SIX}, _). lost :- \\+ fits.")
    for goal in (f"plus({SIX}, {SIX}, Z)", "nat(X)", "fits", "lost"):
        with pytest.raises(InstilError, match="--depth 10"):
            program.query(goal)
    with pytest.raises(InstilError, match="--depth 10"):
        program.compile(outputs="lost")
    assert len(program.query("fits", depth=12)) == 1


def test_a_goal_that_deeper_terms_cannot_change_needs_no_depth():
    program = Program.parse(PEANO + "small(s(0)).")
    for goal, count in [("plus(s(0), s(0), s(0))", 0), ("small(X), nat(X)", 1)]:
        assert len(program.query(goal)) == count
    with pytest.warns(InstilNotice, match="more than 10 deep"):
        assert len(program.query("nat(_)")) == 1
