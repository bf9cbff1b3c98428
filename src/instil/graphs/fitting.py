"""From triples and rules to an embedding."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from instil.engine.settings import check_device
from instil.errors import InstilError, check_whole, look_up
from instil.graphs.embedding import GraphEmbedding
from instil.graphs.geometries import GEOMETRIES, Settings
from instil.graphs.graph import Graph, Triples, as_graph
from instil.graphs.index import Index, Links
from instil.graphs.ranking import ranks
from instil.graphs.rules import as_program, bind_rules
from instil.graphs.soft_labels import soft_labels
from instil.graphs.trainer import Queries, Trainer
from instil.relational.program import Program

_EPOCHS, _LEAST_STEPS, _CHECKS = 30, 300, 6
_MANY_ENTITIES = 2000
_TRIPLES_PER_ENTITY = 16
"""With fewer triples per entity, the regularisation grows in proportion."""
_LEAST_VALIDATION, _MOST_VALIDATION = 200, 1000


def embed(
    graph: Graph | Triples,
    model: str = "complex",
    *,
    rules: Program | pd.DataFrame | str | os.PathLike[str] | None = None,
    dimensions: int | None = None,
    epochs: int | None = None,
    device: str = "cpu",
    random_state: int = 0,
    progress: bool = False,
) -> GraphEmbedding:
    """Learn a vector for each entity and relation of a knowledge graph, with or without rules.

    The embedding ranks the triples that the graph lacks. Rules are applied once to the training
    triples, and each new conclusion is then trained on as a triple with a soft label.

    Parameters
    ----------
    graph : Graph, DataFrame, iterable of triples, str or path-like
        The graph, its training triples, or a file or folder that `Graph.read` can read.
    model : {"complex", "transe", "transh", "transr"}, default="complex"
        The scoring function: ComplEx, TransE, TransH or TransR. The last three are translations,
        which cannot express a symmetric relation.
    rules : Program, str, path-like, DataFrame or None, default=None
        Rules about the graph's relations: a `Program`, the text of one, the `pathlib.Path` of its
        file, or the result of `mine`. The text or file may be the output of AMIE or AnyBURL. Rules
        may have confidences, but no negation.
    dimensions : int or None, default=None
        The length of an entity's vector, which must be even for ComplEx. None means 512 for
        ComplEx, 200 for TransE, 64 for TransH and 32 for TransR. With over 2,000 entities, it means
        256 for ComplEx and 64 for TransE.
    epochs : int or None, default=None
        The number of passes over the triples. None means 30, or enough for 300 steps if that is
        more. With None and at least 200 validation triples, the checkpoint that ranks those best
        is kept.
    device : str, default="cpu"
        The torch device to train on, such as "cuda". The result is always on the CPU.
    random_state : int, default=0
        The seed for the initial vectors and for the sampling in training.
    progress : bool, default=False
        Whether to show a progress bar on standard error.

    Returns
    -------
    GraphEmbedding
        The fitted model.

    See Also
    --------
    mine : Find rules to train with.
    EntityFeatures : Use the vectors as features of a table.

    Examples
    --------
    >>> from instil import embed
    >>> triples = [
    ...     ("nairobi", "locatedin", "kenya"), ("kenya", "locatedin", "africa"),
    ...     ("madrid", "locatedin", "spain"), ("spain", "locatedin", "europe"),
    ... ]
    >>> rules = "locatedin(X, Z) :- locatedin(X, Y), locatedin(Y, Z)."
    >>> model = embed(triples, rules=rules, dimensions=16, epochs=50)
    >>> best = model.predict("nairobi", "locatedin").iloc[0]
    >>> best["tail"], best["because"]
    ('africa', 'locatedin(nairobi, kenya), locatedin(kenya, africa)')
    """
    graph, model = as_graph(graph), str(model).lower()
    geometry, index = look_up("model", model, GEOMETRIES), Index.of(graph.train)
    for name, value in {"dimensions": dimensions, "epochs": epochs}.items():
        check_whole(name, 1 if value is None else value, least=1)
    check_whole("random_state", random_state, least=0)
    check_device(device)
    if model == "complex" and dimensions and dimensions % 2:
        raise InstilError("A complex number takes two dimensions. Give ComplEx an even number.")
    settings, program = _suited(geometry.settings, index, dimensions), as_program(rules)
    queries = Queries(index, *_weighted_triples(index, program), settings.sampled // 2)
    trainer = Trainer(geometry, settings, index, random_state, device)
    count = epochs or max(_EPOCHS, -(-_LEAST_STEPS // queries.batches))
    validation, test = _held_out(graph.valid, index), _held_out(graph.test, index)
    is_validated = not epochs and len(validation) >= _LEAST_VALIDATION

    def checkpoints() -> Iterator[GraphEmbedding]:
        bar: Any = {"console": Console(stderr=True), "disable": not progress, "transient": True}
        for epoch in track(trainer.epochs(queries, count), "Training", count, **bar):
            if epoch == count or (is_validated and epoch % (count // _CHECKS) == 0):
                tables = geometry.vectors(trainer.entities.rows), trainer.relations.rows
                entities, relations = (each.cpu().numpy().copy() for each in tables)
                yield GraphEmbedding(model, index, entities, relations, program, validation, test)

    return _best(checkpoints(), index, validation) if is_validated else next(checkpoints())


def _suited(settings: Settings, index: Index, dimensions: int | None) -> Settings:
    entities = len(index.entities)
    usual = settings.large_dimensions if entities > _MANY_ENTITIES else settings.dimensions
    scarcity = np.clip(_TRIPLES_PER_ENTITY * entities / len(index.triples), 1, 10)
    return settings._replace(dimensions=dimensions or usual, penalty=settings.penalty * scarcity)


def _weighted_triples(index: Index, program: Program) -> tuple[np.ndarray, np.ndarray]:
    triples = index.both_ways(index.triples)
    if not (rules := bind_rules(program, index)):
        return triples, np.ones(len(triples))
    concluded, weights = soft_labels(rules, index)
    return np.concatenate([triples, concluded]), np.concatenate([np.ones(len(triples)), weights])


def _held_out(triples: pd.DataFrame, index: Index) -> np.ndarray:
    """Return the triples that training lacks, but whose names it has."""
    coded = index.code(triples)
    seen = np.unique(coded[(coded >= 0).all(1)], axis=0)
    new = seen[~index.links.has(*seen.T)]
    return np.random.default_rng(0).permutation(new)


def _best(models: Iterator[GraphEmbedding], index: Index, held_out: np.ndarray) -> GraphEmbedding:
    """Pick the checkpoint with the best filtered MRR.

    On a large graph, stop after two checks in a row with no gain.
    """
    known = Links(index, np.concatenate([index.triples, held_out]))
    asked, best, stalls = index.both_ways(held_out[:_MOST_VALIDATION]), 0.0, 0
    for model in models:
        mrr = np.mean(1 / ranks(model.tail_scores, asked, known, len(index.entities)))
        if mrr > best:
            kept, best, stalls = model, mrr, 0
        elif (stalls := stalls + 1) == 2 and len(index.entities) > _MANY_ENTITIES:
            break
    return kept
