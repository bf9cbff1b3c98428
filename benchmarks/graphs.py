"""Graph embeddings: `python benchmarks/graphs.py PART [FOLDER ...]`, with a part from `PARTS`.

The graphs are read from `graphs/` in the folder that INSTIL_DATA names.
"""

import os
import re
import resource
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import instil
from instil.graphs.index import Index
from instil.graphs.rules import as_program, bind_rules
from instil.graphs.soft_labels import conclusions

SPLIT = os.environ.get("SPLIT", "test")
TRANSITIVE = "locatedin(X, Z) :- locatedin(X, Y), locatedin(Y, Z).\n"
NEIGHBOURS = "locatedin(X, Z) :- neighbor(X, Y), locatedin(Y, Z).\n"
COUNTRY_RULES = {"countries-s1": TRANSITIVE, "countries-s2": TRANSITIVE + NEIGHBOURS}


def timed(graph: instil.Graph, model: str, **options: int) -> tuple[float, dict]:
    start = time.perf_counter()
    fitted = instil.embed(graph, model, **options)
    return time.perf_counter() - start, fitted.evaluate(graph, split=SPLIT)


def models(name: str, graph: instil.Graph) -> None:
    """With the defaults, on one thread: the mean and the worst of three seeds."""
    torch.set_num_threads(1)
    for model in ("complex", "transe", "transh", "transr"):
        runs = [timed(graph, model, random_state=seed) for seed in range(3)]
        seconds, mrrs = np.mean([run[0] for run in runs]), [run[1]["mrr"] for run in runs]
        print(f"{name} {model}: {np.mean(mrrs):.3f}, at worst {min(mrrs):.3f}, in {seconds:.1f} s")


def pykeen(name: str, graph: instil.Graph) -> None:
    """Needs `pip install pykeen`. Instil gets the fewest epochs that pass PyKEEN on `valid`."""
    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    torch.set_num_threads(1)
    training = TriplesFactory.from_labeled_triples(graph.train.to_numpy(dtype=str))
    names = {"entity_to_id": training.entity_to_id, "relation_to_id": training.relation_to_id}
    valid, test = (
        TriplesFactory.from_labeled_triples(part.to_numpy(dtype=str), **names)
        for part in (graph.valid, graph.test)
    )
    for model in ("TransE", "TransH", "TransR"):
        peer = pipeline(
            training=training,
            validation=valid,
            testing=test,
            model=model,
            model_kwargs={"embedding_dim": 100},
            optimizer_kwargs={"lr": 0.01},
            training_kwargs={"num_epochs": 100, "batch_size": 256, "use_tqdm": False},
            random_seed=0,
            use_tqdm=False,
        )
        goal = peer.get_metric("both.realistic.inverse_harmonic_mean_rank")
        for epochs in (1, 2, 3, 5, 8, 12, 20, 30):
            fitted = instil.embed(graph, model, epochs=epochs)
            if fitted.evaluate(graph, split="valid")["mrr"] > goal + 0.03:
                break
        seconds, scores = timed(graph, model, epochs=epochs)
        print(
            f"{name} {model}: PyKEEN {goal:.3f} in {peer.train_seconds:.1f} s; Instil "
            f"{scores['mrr']:.3f} in {seconds:.2f} s, {peer.train_seconds / seconds:.0f}x",
            flush=True,
        )


def shuffled(rules: str, graph: instil.Graph, random: np.random.Generator) -> str:
    """Each rule concludes another relation."""
    relations = sorted(set(graph.train["relation"]))
    return re.sub(
        r"(?m)^(\S+ :: )?'?([^'(]+)'?\(",
        lambda m: f"{m[1] or ''}'{random.choice([r for r in relations if r != m[2]])}'(",
        rules,
    )


def with_conclusions(rules: str, graph: instil.Graph) -> instil.Graph:
    index = Index.of(graph.train)
    keys = conclusions(bind_rules(as_program(rules), index), index).index.to_numpy()
    entities, relations = np.array(index.entities.names), np.array(index.relations.names)
    kinds, heads, tails = np.unravel_index(keys, (len(relations), len(entities), len(entities)))
    added = {"head": entities[heads], "relation": relations[kinds], "tail": entities[tails]}
    return instil.Graph(pd.concat([graph.train, pd.DataFrame(added)]), graph.valid)


def rules(name: str, graph: instil.Graph, model: str = "complex") -> None:
    """Countries with written rules; any other graph with 70% dropped, and rules mined."""
    found = []
    for seed in range(5):
        random, left = np.random.default_rng(seed), graph
        if not (text := COUNTRY_RULES.get(name)):
            left = instil.Graph(graph.train.sample(frac=0.3, random_state=seed), graph.valid)
            text = "\n".join(instil.mine(left)["rule"]) + "\n"
        designs = {
            "no rules": (left, None),
            "rules": (left, text),
            "shuffled rules": (left, shuffled(text, left, random)),
            "conclusions added": (with_conclusions(text, left), None),
        }
        for design, (triples, given) in designs.items():
            fitted = instil.embed(triples, model, rules=given, random_state=seed)
            # Every design is filtered by the same triples: the graph's own.
            judged = replace(
                fitted, index=replace(fitted.index, triples=fitted.index.code(left.train))
            )
            scores = judged.evaluate(graph, split=SPLIT)
            found.append((design, scores["mrr"], scores["tail"]["hits_at_1"]))
    table = pd.DataFrame(found, columns=["design", "mrr", "tail hits@1"])
    summary = table.groupby("design", sort=False).agg(["mean", "min", "max"])
    print(f"{name} {model}", summary.round(3), sep="\n", flush=True)


def large(name: str, graph: instil.Graph) -> None:
    seconds, scores = timed(graph, "complex")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    of_all = scores["mrr"] * scores["triples"] / (scores["triples"] + scores["skipped"])
    print(f"{name}: {scores['mrr']:.3f}, or {of_all:.3f} with the skipped as misses")
    print(f"{seconds:.0f} s, {peak:.2f} GB")


SMALL = ["umls", "kinships"]
PARTS = {models: SMALL, pykeen: SMALL, rules: [*COUNTRY_RULES, "umls"], large: ["wn18rr"]}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part = next(each for each in PARTS if each.__name__ == sys.argv[1])
    for data in sys.argv[2:] or PARTS[part]:
        part(data, instil.Graph.read(Path(os.environ["INSTIL_DATA"], "graphs", data)))
