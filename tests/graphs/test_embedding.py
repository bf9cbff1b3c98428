from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import instil
from instil import EntityFeatures, Graph, InstilError, InstilNotice
from instil.graphs import ranking
from instil.graphs.geometries import GEOMETRIES

# Towns lie in counties and counties in lands. The first four towns' lands are held out.
TOWNS = [(f"{n:03}", "in", f"county{n % 8}") for n in range(48)]
COUNTIES = [(f"county{n}", "in", f"land{n % 4}") for n in range(8)]
LANDS = [(f"{n:03}", "in", f"land{n % 4}") for n in range(48)]
GRAPH = Graph(TOWNS + COUNTIES + LANDS[4:], test=LANDS[:4])
TRANSITIVE = "'in'(X, Z) :- 'in'(X, Y), 'in'(Y, Z)."


@pytest.fixture(scope="module")
def fitted():
    return instil.embed(GRAPH, rules=TRANSITIVE, dimensions=32)


def formula(model, h, r, t):
    if model == "complex":
        h, r, t = (np.array([1, 1j]) @ each.reshape(2, -1) for each in (h, r, t))
        return np.sum(h * r * t.conj()).real
    if model == "transe":
        return -np.abs(h + r - t).sum()
    shift, rest = r[: len(h)], r[len(h) :]
    if model == "transh":
        projection = np.eye(len(h)) - np.outer(rest, rest) / (rest @ rest)
    else:
        projection = rest.reshape(len(h), -1).T
    return -np.sum((projection @ h + shift - projection @ t) ** 2)


@pytest.mark.parametrize("model", GEOMETRIES)
def test_scores_follow_the_published_formulas(model):
    geometry = GEOMETRIES[model]
    heads, tails, kinds = torch.randn(4, 6), torch.randn(5, 6), torch.tensor([2, 0, 0, 1])
    relations = torch.randn_like(geometry.first_relations(torch.zeros(3, 6), torch.zeros(3, 6)))
    pairs = product(zip(heads.numpy(), relations[kinds].numpy(), strict=True), tails.numpy())
    expected = [formula(model, h, r, t) for (h, r), t in pairs]
    found = geometry.scores(heads, relations, kinds, tails)
    np.testing.assert_allclose(found.flatten(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("model", GEOMETRIES)
def test_rules_teach_every_model_a_relation_that_the_triples_leave_open(model):
    parents = [(f"adult{n}", "parent", f"child{n}") for n in range(30)]
    children = [(tail, "child", head) for head, _, tail in parents]
    others = [
        (f"adult{(n + k) % 30}", f"r{k}", f"child{n}") for n in range(30) for k in range(1, 6)
    ]
    graph = Graph([*parents, *others, ("x", "child", "y")], test=children)
    with_rules = instil.embed(graph, model, rules="child(X, Y) :- parent(Y, X).").evaluate(graph)
    assert with_rules["hits_at_3"] > 0.9
    assert with_rules["mrr"] > instil.embed(graph, model).evaluate(graph)["mrr"] + 0.1


def test_ranks_are_those_of_sorting_by_hand_whatever_the_block(monkeypatch):
    random = np.random.default_rng(0)
    triples = [(f"e{a}", f"r{r % 3}", f"e{b}") for a, r, b in random.integers(15, size=(260, 3))]
    graph = Graph(triples[:200], triples[200:230], sorted({*triples[230:]} - {*triples[:200]}))
    model = instil.embed(graph, dimensions=4, epochs=1)
    # Whole numbers tie often.
    vectors = {k: np.sign(getattr(model, k)) for k in ("entity_vectors", "relation_vectors")}
    model = replace(model, **vectors)
    entities = dict(zip(model.entities.names, model.entity_vectors, strict=True))
    expected = {"tail": [], "head": []}
    for (h, r, t), side in product(graph.test.to_numpy(), expected):
        given, true = (h, t) if side == "tail" else (t, h)
        relation = model.relation_vectors[int(r[1]) + 3 * (side == "head")]
        rivals = [
            e for e in entities if ((h, r, e) if side == "tail" else (e, r, t)) not in triples
        ]
        scores = [
            formula("complex", entities[given], relation, entities[e]) for e in [true, *rivals]
        ]
        expected[side].append(pd.Series(scores).rank(ascending=False)[0])
    monkeypatch.setattr(ranking, "_SCORES_AT_ONCE", 100)
    found = model.evaluate(graph)
    assert model.evaluate(graph.test) == found
    for side, ranks in expected.items():
        assert found[side]["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
        assert found[side]["hits_at_10"] == pytest.approx(np.mean(np.array(ranks) <= 10))


def test_equal_scores_get_the_mean_rank_and_nan_is_an_error(fitted):
    # Of 60 entities, the town's county is filtered out.
    flat = replace(fitted, entity_vectors=0 * fitted.entity_vectors)
    assert flat.evaluate(GRAPH)["tail"]["mean_rank"] == (1 + 59) / 2
    with pytest.raises(InstilError, match="NaN"):
        replace(fitted, entity_vectors=np.nan * fitted.entity_vectors).evaluate(GRAPH)


def test_unseen_names_are_skipped_or_named(fitted):
    with pytest.warns(InstilNotice, match="never saw: '1'"):
        assert fitted.evaluate([*LANDS[:2], ("1", "in", "land1")])["skipped"] == 1
    with pytest.raises(InstilError, match=r"Unknown entity 'lnad1'\. Did you mean 'land1'"):
        fitted.score([("001", "in", "lnad1")])
    with pytest.raises(InstilError, match="Unknown relation 'on'"):
        fitted.predict("001", "on")


@pytest.mark.parametrize("model", GEOMETRIES)
def test_a_triple_scores_the_same_alone_and_after_loading(model, tmp_path):
    embedding = instil.embed(GRAPH, model, epochs=2)
    embedding.save(tmp_path / "model")
    together = instil.load(tmp_path / "model").score(LANDS * 4)
    assert [embedding.score([each])[0] for each in LANDS] == together[:48].tolist()


def test_answers_come_with_their_rule_in_both_directions(fitted):
    tail = fitted.predict("001", "in", top=3).iloc[0]
    assert (tail["tail"], tail["because"]) == ("land1", "in('001', county1), in(county1, land1)")
    head = fitted.predict(None, "in", "land1").iloc[0]
    assert (head["head"], head["rule"], head["because"]) == ("001", TRANSITIVE, tail["because"])
    ranked = fitted.predict("001", "in", top=99, known=True)
    assert ranked.query("known")["tail"].tolist() == ["county1"]
    assert ranked["probability"].sum() == pytest.approx(1)


def test_a_fit_depends_on_its_seed_and_not_on_order_or_test_triples(fitted):
    def vectors(triples, **options):
        return instil.embed(triples, rules=TRANSITIVE, dimensions=32, **options).vectors

    before = torch.get_rng_state()
    pd.testing.assert_frame_equal(vectors(GRAPH.train[::-1]), fitted.vectors, check_exact=True)
    assert not vectors(GRAPH, random_state=1).equals(fitted.vectors)
    assert torch.equal(before, torch.get_rng_state())


def test_a_graph_past_the_sampled_size_still_learns_symmetry():
    pairs = [(f"a{n}", "twin", f"b{n}") for n in range(1100)]
    back = [(tail, relation, head) for head, relation, tail in pairs]
    graph = Graph(pairs + back[50:], test=back[:50])
    assert instil.embed(graph, dimensions=64, epochs=15).evaluate(graph)["hits_at_1"] > 0.9


def test_entity_features_beside_other_columns(fitted):
    X = pd.DataFrame({"size": [1, 2, 3], "town": ["007", None, "atlantis"]}, index=[5, 6, 9])
    with pytest.warns(InstilNotice, match="lacks 'atlantis'"):
        table = clone(EntityFeatures(fitted, "town")).fit_transform(X)
    expected = [fitted.vectors.loc["007"], fitted.vectors.mean(), fitted.vectors.mean()]
    np.testing.assert_allclose(table.drop(columns="size"), expected, atol=1e-6)
    assert table["size"].equals(X["size"])
    assert EntityFeatures(fitted).fit_transform(["007", "land1"]).shape == (2, 32)
    with pytest.raises(InstilError, match="read ids as text"):
        EntityFeatures(fitted).fit(pd.Series([7, 8]))


@pytest.mark.parametrize(("name", "least"), [("umls", 0.95), ("kinships", 0.86)])
def test_the_default_model_on_public_graphs(public_data, name, least):
    folder = public_data / "graphs" / name
    assert instil.embed(folder).evaluate(folder)["mrr"] >= least


def test_scoring_the_training_triples_gets_a_notice():
    triples = [("a", "r", "b"), ("b", "r", "c")]
    model = instil.embed(instil.Graph(triples, None), epochs=1)
    with pytest.warns(instil.InstilNotice, match="trained on 1 of these") as caught:
        model.evaluate([triples[0], ("a", "r", "c")])
    assert caught[0].filename == __file__


def test_training_triples_do_not_flatter_the_scores(fitted):
    with pytest.warns(InstilNotice, match="trained on 44 of these"):
        assert fitted.evaluate(LANDS) == fitted.evaluate(LANDS[:4]) | {"skipped": 44}
    with pytest.raises(InstilError, match="--split train"):
        fitted.evaluate(TOWNS)
    assert fitted.evaluate(TOWNS, split="train")["triples"] == 48


@pytest.fixture(scope="module")
def dense():
    drawn = np.random.default_rng(0).integers([12, 2, 12], size=(400, 3))
    triples = list(dict.fromkeys((f"e{a}", f"r{r}", f"e{b}") for a, r, b in drawn))
    return Graph(triples[:120], test=triples[120:210])


@pytest.mark.parametrize("model", GEOMETRIES)
def test_scores_rank_as_predictions_do(dense, model):
    embedding = instil.embed(dense, model, dimensions=8, epochs=5)
    tails = embedding.predict("e1", "r0", top=99, known=True)
    heads = embedding.predict(None, "r0", "e1", top=99, known=True)
    for answers, options in [(tails, {}), (heads, {"side": "head"})]:
        chances = torch.tensor(embedding.score(answers, **options)).softmax(0)
        np.testing.assert_allclose(chances, answers["probability"], atol=1e-5)
    mean = (embedding.score(tails) + embedding.score(tails, side="head")) / 2
    np.testing.assert_allclose(embedding.score(tails, side="both"), mean, atol=1e-5)


def test_test_triples_rank_the_same_in_parts(dense, tmp_path):
    instil.embed(dense, dimensions=8, epochs=5).save(tmp_path / "model")
    model, thirds = instil.load(tmp_path / "model"), [dense.test[n::3] for n in range(3)]
    whole = pytest.approx(model.evaluate(dense)["mrr"])
    assert np.mean([model.evaluate(part)["mrr"] for part in thirds]) == whole
    untold = instil.embed(dense.train, dimensions=8, epochs=5)
    assert np.mean([untold.evaluate(part, filter_with=dense)["mrr"] for part in thirds]) == whole
