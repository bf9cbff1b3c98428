from dataclasses import replace
from unicodedata import normalize

import pytest

import instil
from instil import Graph, Program
from instil.graphs.index import Names

ONE, TWO = "zoé", normalize("NFD", "zoé")
TRIPLES = [(ONE, ONE, "a"), (TWO, TWO, "a"), ("b", TWO, TWO)]


@pytest.mark.parametrize(
    ("name", "line"),
    [("g.tsv", "{}\t{}\t{}\n"), ("g.nt", "<x://n/{}> <x://n/{}> <x://n/{}> .\n"), (None, "")],
)
def test_two_forms_are_one_name_in_triples_rules_and_calls(tmp_path, name, line):
    if name:
        (tmp_path / name).write_text("".join(line.format(*each) for each in TRIPLES), "utf-8")
    graph = Graph(tmp_path / name if name else TRIPLES)
    model = instil.embed(graph, rules=f"{TWO}(X, {TWO}) :- {ONE}({TWO}, X).", epochs=1)
    assert (len(graph.train), len(model.vectors), len(model.index.relations)) == (2, 3, 1)
    assert model.predict(TWO, TWO).equals(model.predict(ONE, ONE))
    assert len(set(model.score(TRIPLES[:2]))) == 1


def test_a_model_that_holds_the_other_form_answers_to_both():
    model = instil.embed(TRIPLES, epochs=1)
    index = replace(model.index, entities=Names("entity", ["a", "b", TWO]))
    assert replace(model, index=index).score(TRIPLES).tolist() == model.score(TRIPLES).tolist()


def test_two_forms_are_one_name_in_programs():
    program = Program.parse(f"p({ONE}). q({TWO}). {TWO}(X) :- p(X), q(X).")
    assert program.query(f"{ONE}(X), p({TWO})")["X"].tolist() == [ONE]


@pytest.mark.parametrize("twin", ["D'Or", "d'or.", "d\u2019or"])
def test_names_that_nearly_match_are_told_and_kept_apart(twin):
    with pytest.warns(instil.InstilNotice, match="are different names"):
        assert len(instil.embed([("d'or", "near", twin)], epochs=1).vectors) == 2
