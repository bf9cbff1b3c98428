import dataclasses

import pytest

from instil import InstilError, Theory
from instil.language.source import MAX_CHARACTERS


def clauses(text):
    return Theory.parse(text).clauses


def error(text):
    with pytest.raises(InstilError) as caught:
        Theory.parse(text, name="rules.pl")
    return str(caught.value)


@pytest.mark.parametrize(
    "spellings",
    [
        ["h :- a, b.", "h ← a ∧ b.", "a, b → h.", "h = (a, b).", "h /* c */ :- a, % d\n b."],
        ["h :- a ; b.", "h :- a ∨ b.", "h:-a;b."],
        ["h :- \\+ a.", "h :- not a.", "h :- not(a).", "h :- ¬a.", "h :- \\+(a)."],
        ["h :- \\+ (a, b).", "h :- \\+(a, b).", "h :- not(a ∧ b)."],
        ["h :- (a => b).", "h :- (a → b).", "h :- (b ← a)."],
        ["h :- (a <=> b).", "h :- (a ↔ b)."],
        ["h :- x = 1.", "h :- x == 1.0.", "h :- x =:= 1.", "h :- '='(x, 1)."],
        ["h :- x \\= 1.", "h :- x != 1.", "h :- x =\\= 1.", "h :- x ≠ 1."],
        ["h :- x =< 1.", "h :- x <= 1.", "h :- x ≤ 1.", "h :- '=<'(x, 1)."],
        ["h :- x >= -1.", "h :- x ≥ −1.", "h :- '>='(x, -1)."],
        ["h :- 3 =< x, x < 5.", "h :- 3 =< x < 5."],
        ["h :- x > 0.5.", "h :- x > .5.", "h :- x > 5e-1."],
        ["h :- 'a b' = \"c\".", "h :- ‘a b’ = “c”.", "\ufeffh :-\u00a0'a b' = \"c\".\r\n"],
        ["g(X, Y) :- p(X, Z), p(Z, Y).", "∀X∀Y∃Z g(X, Y) ← p(X, Z) ∧ p(Z, Y)."],
        ["h :- ((\\+ (x > (1 + (2 * y)))), b) ; c.", "h :- \\+ x > 1 + 2 * y, b ; c."],
        ["h :- (((a ; b) => c) <=> d).", "h :- (a ; b => c <=> d)."],
        ["h :- 2 of ((a ; b), (c, d), e).", "h :- 2 of (a ; b, c ∧ d, e)."],
    ],
)
def test_spellings_of_one_clause_are_equal_and_print_as_it(spellings):
    first = clauses(spellings[0])
    assert all(clauses(other) == first for other in spellings[1:])
    assert clauses(str(first[0])) == first


@pytest.mark.parametrize(
    "text",
    [
        "h :- a - (b - c) * -d / (e * f) > -(g + 1).",
        "'it\\'s' ::- 'a\\\\b' in [\"x\\\"y\", 'not', -1].",
        "h :- 6 of (@-15 'YYYY'), @1 'TAA', min(a, b) < 1e-09.",
    ],
)
def test_printing_keeps_the_meaning(text):
    assert clauses(str(Theory.parse(text))) == clauses(text)


def test_names_may_start_with_a_keyword():
    (clause,) = clauses("h :- nothing, island, index, offer.")
    assert [str(goal) for goal in clause.body.parts] == ["nothing", "island", "index", "offer"]


def test_clauses_are_immutable_and_know_their_line_and_neck():
    first, second = clauses("% note\na ::- x > 1.\n\nb :- a.")
    assert [(c.line, c.fixed) for c in (first, second)] == [(2, True), (4, False)]
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.fixed = False


def test_a_syntax_error_points_at_the_character():
    assert error("a :- x > 1.\nb :- x AND y.") == (
        "rules.pl:2:8: Syntax error at 'AND'. Expected an operator, ',' or a full stop. "
        "Write ',' for and.\n    b :- x AND y.\n           ^^^"
    )


def test_all_syntax_errors_of_a_file_come_together():
    message = error("a :- x > 1\nb :- y.\nc :- z.\nd :- 'open.\ne :- (x.\nf :- x >")
    places = [line.split(": ")[0] for line in message.splitlines()[::3]]
    assert places == ["rules.pl:2:1", "rules.pl:4:6", "rules.pl:5:8", "rules.pl:6:9"]
    assert "full stop missing" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no rules"),
        ("a, b :- c.", "concludes one name"),
        ("∃X h(X) :- p(X).", "∃X changes"),
        ("∃Z h :- \\+ p(Z).", "∃Z changes"),
        (":- sequence(dna, 0). a.", "cannot be 0"),
        ("a :- x > 1e999.", "too large"),
        ("a :- " + "\\+ " * 5000 + "b.", "nested more than 100"),
        ("a :- x" + " * x" * 5000 + " > 1.", "nested more than 100"),
        ("%" * (MAX_CHARACTERS + 1), "the limit for rules"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, words):
    assert words in error(text)


def test_a_missing_path_is_never_parsed_as_text():
    with pytest.raises(InstilError, match="does not exist"):
        Theory.read("a :- true.")


def test_a_windows_file_reads_like_a_clean_one(tmp_path):
    (tmp_path / "rules.pl").write_bytes("a :- 'größe' ≥ 1.\r\nb :- a.\r\n".encode("utf-8-sig"))
    assert Theory.read(tmp_path / "rules.pl").clauses == clauses("a :- 'größe' >= 1. b :- a.")
