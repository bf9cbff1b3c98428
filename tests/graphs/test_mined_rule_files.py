import pytest

import instil
from instil import InstilError, Program

WED = "0.9 :: wed(X, Y) :- wed(Y, X)."
RULE = "?b  wed  ?a   => ?a  wed  ?b"
HEADER = "Rule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples\tBody size\n"
LOG = "Loading files... \n  Starting /home/ann/g.tsv\nUsing HeadCoverage as pruning metric\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{RULE}\t0.5\t0.9\t0.95\t9\t10\t10\t?a",
        f"{LOG}{HEADER}{RULE}\t0.5\t0.9\t1\t9\t10\nMining done in 0.1 s\n1 rules mined.\n",
        f"{RULE}\t0,5\t0,9\t0,95\t9\t10\t10\t-1\t0.0\t0.0\t0.0\r\n",
        f"{RULE}\t0.5\t-9.0\t0.9\t9\t-1\t10\t-1",
        f"Rule\tSupport\tHead Coverage\tPca Confidence\n{RULE}\t9\t0.5\t0.9",
        f"{RULE}    0.5    0.9    0.95    9",
        "?b <wed> ?a => ?a <wed> ?b\t0.5\t0.9\t1",
        "wed(?b,?a) => wed(?a,?b)\t0.5\t0.9\t1",
        "wed(?a,?b) <= wed(?b,?a)\t0.5\t0.9\t1",
        "10\t9\t0.9\twed(X,Y) <= wed(Y,X)\n\n",
        "10 9 9.0E-1 <wed>(X,Y) <= <wed>(Y,X)",
    ],
)
def test_each_miners_spellings_are_one_rule(text):
    assert str(Program.parse(text)) == WED


@pytest.mark.parametrize(
    ("mined", "rule"),
    [
        ("?a  p  ?f  ?f  Q  ?b   => ?a  r  ?b", "r(X, Y) :- p(X, Z), 'Q'(Z, Y)"),
        ("?a  p  New York   => ?a  r  007", "r(X, '007') :- p(X, 'New York')"),
        ("<Al_(I)>  p  ?b   => <X>  r  ?b", "r('X', Y) :- p('Al_(I)', Y)"),
        (" => ?a  r  c", "r(X, c) :- r(X, _)"),
        ("r(X,Y) <= p(X,A), p(Y,A)", "r(X, Y) :- p(X, A), p(Y, A), X \\= Y"),
        ("/a/b.c(X,Y) <= _p(Y,X)", "'/a/b.c'(X, Y) :- '_p'(Y, X)"),
        ("r(X,DC,_(US)) <= p(O'Hare,X)", r"r(X, 'DC,_(US)') :- p('O\'Hare', X), X \= 'DC,_(US)'"),
        ("r_(s)(a_(b),Y) <= p(Y,a_(b))", "'r_(s)'('a_(b)', Y) :- p(Y, 'a_(b)')"),
        ("r(X,c) <= ", "r(X, c) :- r(X, _), X \\= c"),
        ("r(c,Y) <=", "r(c, Y) :- r(_, Y), Y \\= c"),
        ("r(X,me_myself_i) <= p(X,A)", "r(X, X) :- p(X, A)"),
    ],
)
def test_constants_odd_names_and_empty_bodies(mined, rule):
    text = f"{mined}\t0.2\t0.5\t0.7" if "=>" in mined else f"4\t2\t0.5\t{mined}"
    assert str(Program.parse(text)) == f"0.5 :: {rule}."


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("?a  wed  ?b   => ?a  we", "not made of triples"),
        ("?a  wed  ?b  ?b", "not a whole rule"),
        (RULE, "no confidence"),
        ("wed(X, Y) :- wed(Y, X).", "not a whole rule"),
        ("10\t9\t0.9\twed(X,Y) <= wed(Y,", "not a link"),
    ],
)
def test_no_rule_is_dropped_as_a_log_line(line, words):
    with pytest.raises(InstilError, match=f":2:1: .*{words}"):
        Program.parse(f"{RULE}\t0.5\t0.9\t1\n{line}")


def test_a_program_may_quote_a_miner():
    assert str(Program.parse(f"/*\n{RULE}\t1\t1\t1\n*/ {WED}")) == WED


@pytest.mark.parametrize("line", ["{}\twed\t{}\n", "<{}>\t<wed>\t<{}> .\n"])
def test_a_mined_file_trains_and_explains_after_loading(tmp_path, line):
    pairs = [("al", "bo"), ("bo", "al"), ("cy", "di")]
    (tmp_path / "g.tsv").write_text("".join(line.format(*pair) for pair in pairs))
    (tmp_path / "amie").write_text(f"{LOG}?b  <wed>  ?a   => ?a  <wed>  ?b\t0.5\t0.9\t1\n")
    fitted = instil.embed(tmp_path / "g.tsv", rules=tmp_path / "amie", dimensions=8, epochs=50)
    fitted.save(tmp_path / "model")
    model = instil.load(tmp_path / "model")
    best = model.predict("di", "wed").iloc[0]
    assert (best["tail"].strip("<>"), best["rule"], len(model.vectors)) == ("cy", WED, 4)
    assert "/home/ann" not in model.rules.source.text
