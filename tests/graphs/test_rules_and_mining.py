from itertools import product

import numpy as np
import pytest

import instil
from instil import Graph, InstilError, Program
from instil.graphs.index import Index
from instil.graphs.rules import bind_rules

ENTITIES, RELATIONS = [f"e{n}" for n in range(7)], ["p", "_q", "is"]


def random_triples(seed):
    drawn = np.random.default_rng(seed).integers([7, 3, 7], size=(45, 3))
    return {(ENTITIES[head], RELATIONS[kind], ENTITIES[tail]) for head, kind, tail in drawn}


@pytest.mark.parametrize("seed", range(3))
def test_mining_finds_every_rule_with_the_counts_of_brute_force(seed):
    triples = random_triples(seed)
    steps = {}
    for relation in RELATIONS:
        pairs = {(head, tail) for head, kind, tail in triples if kind == relation}
        steps[relation, 1], steps[relation, -1] = pairs, {pair[::-1] for pair in pairs}
    bodies = {(step,): pairs for step, pairs in steps.items()}
    for first, second in product(steps, repeat=2):
        joined = product(steps[first], steps[second])
        bodies[first, second] = {(x, y) for (x, z), (w, y) in joined if z == w}
    expected = {}
    for (body, pairs), relation in product(bodies.items(), RELATIONS):
        apart = {(x, y) for x, y in pairs if x != y}
        if (support := len(apart & steps[relation, 1])) >= 2 and body != ((relation, 1),):
            expected[relation, *body] = support, support / len(apart)

    found = {}
    mined = instil.mine(triples, min_support=2, min_confidence=0, per_relation=999)
    for text, support, confidence in mined.to_numpy():
        (clause,) = Program.parse(text).clauses
        links = [term for term in clause.body.walk() if hasattr(term, "arguments")]
        forward = [
            str(link.arguments[0]) == start for link, start in zip(links, "XZ", strict=False)
        ]
        body = [(link.name.text, 2 * way - 1) for link, way in zip(links, forward, strict=True)]
        found[clause.head.name.text, *body] = support, confidence
        assert clause.confidence == pytest.approx(confidence, abs=1e-3)
    assert found == expected


@pytest.mark.parametrize(
    "body",
    [
        "p(X, Z), '_q'(Z, W), p(Y, W), X \\= Y",
        "p(X, X), 'is'(Y, e1)",
        "p(X, Y), '_q'(Y, X)",
        "p(X, _), p(_, Y), Y \\= e2",
    ],
)
def test_joins_conclude_what_the_grounder_does(body):
    for triples in map(random_triples, range(5)):
        index = Index.of(Graph(triples).train)
        (rule,) = bind_rules(Program.parse(f"p(X, Y) :- {body}."), index)
        bound = rule.groundings(index)
        found = {(ENTITIES[x], ENTITIES[y]) for x, y in zip(bound["X"], bound["Y"], strict=True)}
        facts = Program.parse(" ".join(f"'{r}'({h}, {t})." for h, r, t in triples))
        answers = facts.query(body)
        assert found == set(zip(answers["X"], answers["Y"], strict=True))


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("p(X, Y) :- p(X, Z).", "1:6: This rule is unsafe: no link of its body has Y"),
        ("p(X, Y) :- p(Y, X), X \\= W.", "unsafe: no link of its body has W"),
        ("p(X, Y) :- is_a(X, Y).", "Unknown relation 'is_a'. Did you mean 'is'?"),
        ("p(X, 007) :- p(X, _).", "Unknown entity '007'"),
        ("p(X, Y) :- p(Y, X), \\+ p(X, X).", "no negation"),
        ("p(X) :- p(X, X).", "made of links"),
        ("p(A, B) :- " + ", ".join(f"p({v}, _)" for v in "ABCDEFGH") + ".", "the limit is"),
        ("rules.pl", "Program.read"),
    ],
)
def test_mistakes_are_named(rules, words, monkeypatch):
    monkeypatch.setattr("instil.graphs.rules.MOST_GROUNDINGS", 10_000)
    with pytest.raises(InstilError) as caught:
        instil.embed(random_triples(0), rules=rules)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("name", "first", "least"), [("s1", "locatedin", 0.95), ("s2", "neighbor", 0.9)]
)
def test_rules_place_the_countries(public_data, name, first, least):
    folder = public_data / f"graphs/countries-{name}"
    model = instil.embed(folder, rules=f"locatedin(X, Z) :- {first}(X, Y), locatedin(Y, Z).")
    assert model.evaluate(folder)["tail"]["hits_at_1"] >= least


@pytest.mark.parametrize("seed", range(3))
def test_a_least_confidence_drops_only_the_rules_below_it(seed):
    triples = [*random_triples(seed), *((f"e{n}", "hub", "e0") for n in range(12))]
    every, some = (instil.mine(triples, min_confidence=c, per_relation=999) for c in (0, 0.3))
    assert 0 < len(some) < len(every)
    assert some["rule"].tolist() == every["rule"][every["confidence"] >= 0.3].tolist()
