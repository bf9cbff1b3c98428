from dataclasses import replace

import pytest

import instil
from instil import InstilError, Program, Theory
from instil.language.source import Source

TRIPLES = [("a", "near", "b"), ("b", "near", "c")]
RULE = "near(X, Y) :- near(Y, X)."


@pytest.mark.parametrize("directive", ["categories(job, [a, b])", "sequence(dna, 1)", "ordered"])
def test_a_tables_directive_is_refused_but_a_saved_model_opens(tmp_path, directive):
    text = f":- {directive}.\n{RULE}"
    with pytest.raises(InstilError, match="is for rules about a table"):
        Program.parse(text)
    for rules in (text, Theory.parse(text)):
        with pytest.raises(InstilError, match="is for rules about a table"):
            instil.embed(TRIPLES, rules=rules, epochs=1)
    model = instil.embed(TRIPLES, rules=RULE, epochs=1)
    replace(model, rules=Program(Source(text))).save(tmp_path / "old.instil")
    assert str(instil.load(tmp_path / "old.instil").rules) == RULE


@pytest.mark.parametrize(
    ("text", "goal", "words"),
    [
        ("r(5). p :- r(X), X < 10%, X > 6\n.", "p", "10% is not a percentage"),
        ("pay(ann, 900). pay(bo, 1,500).", "pay(X, Y)", "comma separates two numbers"),
        ("pay(ann, 50.000).", "pay(X, Y)", "is ambiguous"),
        ("age(ann, 30).", "age(X, A), A = 18-65", "subtraction"),
        (
            "age(bo, '17'). minor(X) :- age(X, A), A < 18.",
            "\\+ minor(bo)",
            "a name because it is in quotes",
        ),
    ],
)
def test_text_that_would_be_misread_is_refused(text, goal, words):
    with pytest.raises(InstilError, match=words):
        Program.parse(text).query(goal)


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ("1.000 :: p(2).", "p(X)"),
        ("edge(1,2). edge(2,300).  % 10% of them", "edge(1,X)"),
        ("categories(book, 2).", "categories(book, X)"),
    ],
)
def test_text_that_only_looks_so_is_read(text, goal):
    assert Program.parse(text).query(goal).to_numpy().tolist() == [[2, 1]]
