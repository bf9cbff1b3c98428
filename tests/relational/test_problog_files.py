import json
import subprocess
import sys

import pytest

import instil
from instil import InstilError, Program, Theory

DICE = """1/6::d(D,1); 1/6::d(D,2); 1/6::d(D,3); 1/6::d(D,4); 1/6::d(D,5); 1/6::d(D,6) <- die(D).
    die(1). die(2). sum(S) :- d(1,A), d(2,B), S is A+B. odd :- sum(S), S mod 2 =:= 1."""
TWO = "0.5::q(1). 0.5::q(2). r(1). r(2). "


def answers(text, **options):
    return dict(Program.parse(text).query(**options).to_numpy())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5::a. 0.5::a.", {"a": 0.75}),
        ("cloud(a). cloud(b). 0.3 :: wet :- cloud(_X).", {"wet": 0.51}),
        ("met(a, b). met(a, c). met(a, d). 0.5 :: ill(X) :- met(X, Y).", {"ill(a)": 0.875}),
        ("0.5 :: a. 0.5 :: b. c :- a, b. c :- c.", {"c": 0.25}),
        (
            r"0.5::a. 0.5::b. never :- a, \+ a. either :- a, \+ b. either :- b, \+ a.",
            {"never": 0, "either": 0.5},
        ),
        (
            r"""0.3 :: snow. 0.9 :: late :- snow. 0.1 :: late :- \+ snow.
            0.3 :: dust(al). 0.3 :: dust(bo). 0.2 :: near(al, bo). 0.2 :: near(bo, al).
            sneezes(X) :- dust(X). sneezes(X) :- near(Y, X), sneezes(Y).""",
            {"late": 0.34, "sneezes(bo)": 0.342},
        ),
        (TWO + "0.5::a :- r(_). 0.5::b :- r(1) ; r(2).", {"a": 0.75, "b": 0.5}),
        (TWO + r"0.5::a :- \+ q(_). 0.5::b :- q(X) ; r(X).", {"a": 0.125, "b": 0.75}),
        ("0.2::a; 0.3::b. c :- a. c :- b. d :- a, b.", {"c": 0.5, "d": 0, r"\+c": 0.5}),
        ("0.3::a(X); 0.5::b(X). c :- a(1), b(1). d :- a(1), b(2).", {"c": 0, "d": 0.15}),
        ("P::a; Q::b :- w(P, Q). w(0.1, 0.2). w(0.3, 0.7).", {"a": 0.37, "b": 0.76}),
        ("P::p(I) :- w(I, W), P is 1/W. w(a, 4). P::c(P).", {"p(a)": 0.25, "c(0.3)": 0.3}),
        ("t(0.3)::a. 1-0.2::b. sqrt(0.25)::c.", {"a": 0.3, "b": 0.8, "c": 0.5}),
        (DICE + "evidence(odd).", {"sum(7)": 1 / 3, "sum(2)": 0, "sum(13)": 0}),
        (TWO + r"a :- q(_). evidence(a, true). evidence(\+ q(1)).", {"q(2)": 1}),
        (TWO + "o(1, false). evidence(q(X), V) :- o(X, V).", {"q(1)": 0, "q(2)": 0.5}),
        ("/* a */ a :- fail. b :- true, not a, not(a), 7 // 2 =:= 3.", {"a": 0, "b": 1}),
        (r"p(a). p(b). q(X, Y) :- p(X), p(Y), X \== Y, X @< Y.", {"q(a,b)": 1, "q(b,a)": 0}),
        ("0.5::v(0.1,0.2); 0.5::v(0.15,0.15). s(S) :- v(A,B), S is A+B.", {"s(0.3)": 1}),
        ("0.5::p(g(a)). p(f(a,b)). q :- p(X), Y = f(a,b), X @< Y.", {"q": 0.5}),
        ("p(1). p(1,500). pay(50.000).", {"p(1,500)": 1}),
        ("p(-3). a :- p(X), X<-1. b<-p(X), X<-5.", {"a": 1, "b": 0}),
    ],
)
def test_queries_have_problogs_answers(text, expected):
    text += "".join(f" query({atom})." for atom in expected)
    assert answers(text) == pytest.approx(expected)


def test_a_query_may_have_variables_and_a_body():
    assert answers(TWO + "query(q(_)).") == {"q(1)": 0.5, "q(2)": 0.5}
    assert answers(TWO + "query(q(Y)) :- r(X), Y is X + 1.") == {"q(2)": 0.5, "q(3)": 0}


def test_atoms_are_spelt_as_problog_prints_them():
    text = """p('A b', "c", 1.0, f(x, -1)). q(X, Y) :- X is 4 / 2, Y is 4 // 2.
        query(p(_, _, _, _)). query(q(_, _))."""
    assert list(answers(text)) == ["p('A b',\"c\",1.0,f(x,-1))", "q(2.0,2)"]


def test_a_program_keeps_its_own_evidence_query_and_fail():
    text = "evidence(knife). query(q1). fail :- evidence(knife). open(Q) :- query(Q), fail."
    assert Program.parse(text).query("open(Q)")["Q"].tolist() == ["q1"]


def test_the_new_forms_print_back_and_compile():
    program = Program.parse(DICE + "evidence(odd). query(sum(_)).")
    assert Program.parse(str(program)).clauses == program.clauses
    assert program.compile(outputs="sum(7)")().item() == pytest.approx(1 / 3)
    assert not any("query" in atom or "evidence" in atom for atom in program.compile().outputs)
    with pytest.raises(InstilError, match="also states a, which is an input"):
        Program.parse("0.5::a; 0.5::b. c :- a.").compile(inputs="a")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0.6::a; 0.7::b.", "add up to 1.3"),
        ("P::a; P::b :- w(P). w(0.6).", "add up to 1.2"),
        ("P::a :- w(P). w(2).", "between 0 and 1, and this is 2"),
        ("0.5::a; 0.2::b; c.", "each alternative a probability"),
        ("P::a.", "Nothing gives P a value"),
        ("t(_)::a.", "still to be learned"),
        ("0.5::p(_). a :- p(_).", "Nothing gives _ a value"),
        ("0.5::a. evidence(a). evidence(a, false).", "probability of 0"),
        ("0.5::a. evidence(b).", "defines 'b'"),
        ("0.5::a. evidence(a, maybe).", "true or false"),
        (TWO + "a. evidence(q(_)).", "one atom at a time"),
        (TWO + "a. evidence(q(2)) :- q(1).", "cannot have a probability, or a body that"),
        ("a :- p([_|_]).", "no lists"),
        ("p([b]). a :- p(_).", "no lists"),
        (TWO + "a :- findall(X, q(X), _).", "'findall'"),
        (":- use_module(library(lists)). a.", "no modules"),
        ("a :- m:b.", "no modules"),
        ("b. a :- call(b).", "no meta-calls"),
        ("g(b). a :- g(X), X.", "no meta-calls"),
        ("b. a :- b, !.", "no cuts"),
        (r"b. 0.5::\+a :- b.", "no negated heads"),
        (r"b. \+a :- b.", "no negated heads"),
        ("a. query((a, a)).", "one atom"),
        (TWO + r"a :- \+ q(X), r(X).", "before X has a value"),
        ("a :- X == 1.", "before X has a value"),
        ("a :- 1 + 2 = 3.", "leaves this as a term"),
        ("a :- 2 is 4 / 2.", "tells 2.0 from 2"),
        ("p(1). a :- p(1.0).", "in two ways"),
        ("p('b'). a :- p(b).", "in two ways"),
    ],
)
def test_what_is_unsupported_is_named(text, words):
    with pytest.raises(InstilError, match=words):
        answers(text + " query(a).")


def test_queries_are_needed_and_fuzzy_logics_have_no_dice():
    with pytest.raises(InstilError, match="has no query"):
        answers("a.")
    with pytest.raises(InstilError, match="only as probabilities"):
        answers("0.5::a; 0.5::b. query(a).", logic="godel")


@pytest.mark.parametrize("head", ["0.5::near(X, Y); 0.5::near(X, X)", "P::near(X, Y)"])
def test_tables_and_graphs_refuse_annotated_heads(head):
    rule = f"{head} :- near(Y, X)."
    with pytest.raises(InstilError, match="A probability is a decimal number"):
        Theory.parse(rule)
    with pytest.raises(InstilError, match="are for programs"):
        instil.embed([("a", "near", "b")], rules=rule, epochs=1)


def test_the_command_prints_json_without_torch(tmp_path):
    (file := tmp_path / "coins.pl").write_text(TWO + "query(q(1)). query(q(3)).")
    code = (
        "import atexit, sys; atexit.register(lambda: sys.stderr.write(str('torch' in "
        "sys.modules))); from instil.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "query", file, "--json"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (json.loads(ran.stdout), ran.stderr) == ({"q(1)": 0.5, "q(3)": 0}, "False")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0.5::p(1). 0.5::p(a). q :- p(X), p(Y), X @< Y.", "met a name"),
        ("0.5::d(3). q :- d(X), X < inf.", "met a name"),
        (r"0.5::p(2). q :- X is 4/2, \+ p(X).", "tells 2.0 from 2"),
        ("q :- X is 4/2, X == 2.", "tells 2.0 from 2"),
    ],
)
def test_what_problog_answers_otherwise_is_refused(text, words):
    with pytest.raises(InstilError, match=words):
        answers(text + " query(q).")
