"""A fitted model of a graph."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from instil.errors import InstilError, check_whole, listed, look_up, notify
from instil.graphs.geometries import GEOMETRIES
from instil.graphs.graph import SPLITS, Graph, Triples, as_triples
from instil.graphs.index import Index, Links, Names
from instil.graphs.ranking import ranks, summary
from instil.graphs.rules import GraphRule, bind_rules
from instil.io.archive import read_archive, write_archive
from instil.io.triples import normal_name
from instil.language.source import Source
from instil.relational.program import Program
from instil.relational.reading import read_clauses

_TRIPLES_AT_ONCE = 128


@dataclass(frozen=True, eq=False, repr=False)
class GraphEmbedding:
    """A fitted embedding of a knowledge graph, which scores and ranks triples.

    `embed` returns it and `load` reads it from a file, so there is no need to call the class. It
    keeps the training triples and the rules, to filter and explain its answers.

    Parameters
    ----------
    model : {"complex", "transe", "transh", "transr"}
        The scoring function.
    index : Index
        The names of the entities and relations, and the training triples as their numbers.
    entity_vectors : ndarray of shape (n_entities, n_dimensions)
        A row for each entity.
    relation_vectors : ndarray of shape (2 * n_relations, n_relation_parameters)
        A row for each relation, and then one for each inverse.
    rules : Program
        The rules that it was trained with, which may be none.
    validation : ndarray of shape (n_validation, 3)
        The validation triples as numbers. `evaluate` filters them out of its rankings.
    test : ndarray of shape (n_test, 3)
        The test triples as numbers, which are kept only for the same filtering.

    Attributes
    ----------
    vectors : DataFrame of shape (n_entities, n_dimensions)
        The vector of each entity, indexed by its name.
    model : str
        The name of the scoring function.
    rules : Program
        The rules that it was trained with.

    See Also
    --------
    embed : Learn an embedding.
    EntityFeatures : Use the vectors as features of a table.

    Examples
    --------
    >>> import instil
    >>> triples = [("kenya", "locatedin", "africa"), ("spain", "locatedin", "europe")]
    >>> model = instil.embed(triples, dimensions=8, epochs=50)
    >>> model.vectors.shape
    (4, 8)
    >>> true, false = model.score([triples[0], ("kenya", "locatedin", "europe")])
    >>> bool(true > false)
    True

    Save it, and load it again:

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/places.instil")
    ...     instil.load(f"{folder}/places.instil")
    ComplEx (triples: 2, entities: 4, relations: 1, rules: 0)
    """

    model: str
    index: Index
    entity_vectors: np.ndarray
    relation_vectors: np.ndarray
    rules: Program
    validation: np.ndarray
    test: np.ndarray

    @property
    def entities(self) -> Names:
        return self.index.entities

    @property
    def vectors(self) -> pd.DataFrame:
        """The vector of each entity, in a row indexed by its name."""
        return pd.DataFrame(self.entity_vectors, self.entities.names)

    def tail_scores(
        self, heads: np.ndarray, relations: np.ndarray, tails: np.ndarray | None = None
    ) -> Tensor:
        """Score every entity as the tail, or only `tails`, in double precision."""
        used, kinds = np.unique(relations, return_inverse=True)
        entities = self.entity_vectors
        parts = [entities[heads], self.relation_vectors[used], entities]
        if tails is not None:
            parts = [part.astype(float) for part in (*parts[:2], entities[tails])]
        head_rows, relation_rows, tail_rows = map(torch.from_numpy, parts)
        geometry = GEOMETRIES[self.model]
        return geometry.scores(head_rows, relation_rows, torch.from_numpy(kinds), tail_rows)

    def score(self, triples: Triples, *, side: str = "tail") -> np.ndarray:
        """Score triples, in the order in which `predict` and `evaluate` rank them.

        The model scores a tail given its head, and a head given its tail, with separate vectors.

        Parameters
        ----------
        triples : DataFrame, iterable of triples, str or path-like
            The triples as (head, relation, tail), or a file of them.
        side : {"tail", "head", "both"}, default="tail"
            The end that is in question: "tail" to compare the tails of a head, and "head" to
            compare the heads of a tail. "both" is the mean of the two scores.

        Returns
        -------
        ndarray of shape (n_triples,)
            A higher score for a likelier triple. Scores are not probabilities, and compare triples
            within one model only.

        Raises
        ------
        InstilError
            If a triple names an entity or relation that the model never saw.
        """
        directions = look_up("side", side, {"tail": [0], "head": [1], "both": [0, 1]})
        coded = self.index.code(table := as_triples(triples))
        for row, place in np.argwhere(coded < 0)[:1]:
            (self.index.relations if place == 1 else self.entities).code(table.iat[row, place])
        asked = self.index.both_ways(coded).reshape(2, len(coded), 3)[directions].reshape(-1, 3)
        blocks = np.split(asked, range(_TRIPLES_AT_ONCE, len(asked), _TRIPLES_AT_ONCE))
        scores = torch.cat([self.tail_scores(*block.T).diagonal() for block in blocks])
        return scores.view(len(directions), len(coded)).mean(0).float().numpy()

    def evaluate(
        self,
        graph: Graph | Triples,
        *,
        split: str = "test",
        filter_with: Graph | Triples | None = None,
    ) -> dict:
        """Measure link prediction by the filtered ranks of held-out triples.

        Each triple's tail, and then its head, is ranked among all entities. Other answers that are
        known to be true are left out: those of every split of the graph that the model was fitted
        on, and of `graph`. So a triple has the same rank whichever others are ranked with it. Ties
        get their mean rank. A triple that is not held out, or has a name that the model never saw,
        is skipped with an `InstilNotice`.

        Parameters
        ----------
        graph : Graph, DataFrame, iterable of triples, str or path-like
            A graph or its folder, of which one split is ranked. Or the triples to rank, or one file
            of them.
        split : {"test", "valid", "train"}, default="test"
            The split to rank.
        filter_with : Graph, DataFrame, iterable of triples, str, path-like or None, default=None
            More true triples to leave out, such as test triples that `embed` was not given.

        Returns
        -------
        dict
            The results, under these keys:

            - ``mrr``, ``mean_rank``: the mean reciprocal rank, and the mean rank.
            - ``hits_at_1``, ``hits_at_3``, ``hits_at_10``: the share of ranks that good or better.
            - ``head``, ``tail``: a dict of those five figures for that end alone.
            - ``triples``, ``skipped``: the number of triples that were ranked, and skipped.

        Raises
        ------
        InstilError
            If the split is empty, or every triple in it is skipped.
        """
        look_up("split", split, dict.fromkeys(SPLITS))
        graph, more = _as_splits(graph, split), _as_splits(filter_with, "test")
        if (asked := getattr(graph, split)).empty:
            raise InstilError(f"There are no {split} triples. Put some in {split}.txt.")
        index, coded = self.index, self.index.code(asked)
        is_seen = (coded >= 0).all(1)
        unseen = listed(dict.fromkeys(asked.to_numpy()[coded < 0]))
        if not is_seen.any():
            raise InstilError(f"Each triple has a name that the model never saw: {unseen}.")
        if skipped := int(np.count_nonzero(~is_seen)):
            notify(f"Skipped {skipped:,} triple(s) with a name that the model never saw: {unseen}.")
        kept = coded[is_seen] if split == "train" else self._untrained(coded[is_seen])
        splits = (index.code(getattr(given, each)) for given in (graph, more) for each in SPLITS)
        every = np.concatenate([index.triples, self.validation, self.test, *splits])
        known = Links(index, every[(every >= 0).all(1)])
        found = ranks(self.tail_scores, index.both_ways(kept), known, len(self.entities))
        tail, head = map(summary, found.reshape(2, -1))
        counts = {"triples": len(kept), "skipped": len(coded) - len(kept)}
        return summary(found) | {"head": head, "tail": tail} | counts

    def _untrained(self, triples: np.ndarray) -> np.ndarray:
        is_trained = self.index.links.has(*triples.T)
        if is_trained.all():
            raise InstilError(
                "The model trained on all of these triples. Give it held-out ones, or rank these "
                "with --split train (in Python, split='train')."
            )
        if trained := int(is_trained.sum()):
            notify(f"The model trained on {trained:,} of these triples, so they are skipped.")
        return triples[~is_trained]

    def predict(
        self,
        head: str | None = None,
        relation: str = "",
        tail: str | None = None,
        *,
        top: int = 10,
        known: bool = False,
    ) -> pd.DataFrame:
        """Find the likeliest tails for a head, or the likeliest heads for a tail.

        Give the relation, and exactly one of `head` and `tail`.

        Parameters
        ----------
        head : str or None, default=None
            The head entity, or None to predict it.
        relation : str, default=""
            The relation, which must be one of the graph's.
        tail : str or None, default=None
            The tail entity, or None to predict it.
        top : int, default=10
            The largest number of answers to return.
        known : bool, default=False
            Whether to rank the answers that the training triples already state, too.

        Returns
        -------
        DataFrame
            A row for each answer, likeliest first, with these columns:

            - ``head``, ``relation``, ``tail``: the triple.
            - ``probability``: these sum to 1 over all the entities that were ranked, so they
              compare answers, and do not say that any is true.
            - ``known``, if asked for: whether it is a training triple.
            - ``rule`` and ``because``, if the model has rules: the most confident rule that
              concludes the triple, and its premises. Both are empty if no rule does.

        Raises
        ------
        InstilError
            If a name is unknown, or both or neither of `head` and `tail` are given.
        """
        check_whole("top", top, least=1)
        entity, kind = self._query(head, relation, tail)
        scores = self.tail_scores(entity, kind)[0].double()
        stated = self.index.links.tails(entity, kind)[1]
        ranked = np.delete(np.arange(len(scores)), [] if known else stated)
        chances = scores[torch.from_numpy(ranked)].softmax(0).numpy()
        best = np.argsort(-chances, kind="stable")[:top]
        names = [self.entities.names[answer] for answer in ranked[best]]
        given = {"head": head, "relation": relation, "tail": tail}
        spelt = {end: normal_name(n) if isinstance(n, str) else n for end, n in given.items()}
        table = pd.DataFrame(spelt, range(len(best)))
        table["head" if head is None else "tail"], table["probability"] = names, chances[best]
        if known:
            table["known"] = np.isin(ranked[best], stated)
        if self.rules.clauses:
            reasons = self._reasons(int(entity[0]), int(kind[0]), ranked[best].tolist())
            table[["rule", "because"]] = pd.DataFrame(reasons, columns=["rule", "because"])
        return table

    def stated(self, head: str | None, relation: str, tail: str | None) -> list[str]:
        """Return the entities that the training triples give for the end that is None."""
        answers = self.index.links.tails(*self._query(head, relation, tail))[1]
        return [self.entities.names[answer] for answer in answers]

    def _query(self, head: Any, relation: Any, tail: Any) -> tuple[np.ndarray, np.ndarray]:
        if (head is None) == (tail is None):
            raise InstilError("Leave either the head or the tail open: '?', or in Python None.")
        relations = self.index.relations
        kind = relations.code(str(relation)) + len(relations) * (head is None)
        return np.array([self.entities.code(str(tail if head is None else head))]), np.array([kind])

    @cached_property
    def _surest_first(self) -> list[GraphRule]:
        return sorted(bind_rules(self.rules, self.index), key=lambda rule: -rule.clause.confidence)

    def _reasons(self, entity: int, kind: int, answers: list[int]) -> list[tuple[str, str]]:
        is_inverse, relation = divmod(kind, len(self.index.relations))
        reasons: dict[int, tuple[str, str]] = {}
        for rule in (each for each in self._surest_first if each.conclusion.relation == relation):
            given, asked = rule.conclusion[:: -2 if is_inverse else 2]
            bound = rule.groundings(self.index, {given: entity})
            for row in np.flatnonzero((bound[given] == entity) & np.isin(bound[asked], answers)):
                if (answer := int(bound[asked][row])) not in reasons:
                    reasons[answer] = str(rule.clause), rule.reason(self.index, bound, int(row))
        return [reasons.get(answer, ("", "")) for answer in answers]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `instil.load` reads.

        The file holds the vectors, the rules, and the triples of every split.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced.
        """
        description = {
            "instil": version("instil"),
            "estimator": type(self).__name__,
            "model": self.model,
            "entities": self.entities.names,
            "relations": self.index.relations.names,
            "rules": self.rules.source.text,
        }
        arrays = {"entities": self.entity_vectors, "relations": self.relation_vectors}
        arrays |= {"triples": self.index.triples, "validation": self.validation, "test": self.test}
        write_archive(path, json.dumps(description), arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "GraphEmbedding":
        saved, arrays = read_archive(path)
        if saved["estimator"] != cls.__name__:
            raise InstilError(f"{os.fspath(path)!r} is a model of a table. Use `instil predict`.")
        return cls.restore(saved, arrays)

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> "GraphEmbedding":
        names = Names("entity", saved["entities"]), Names("relation", saved["relations"])
        index = Index(*names, arrays["triples"])
        rules = Program(*read_clauses(Source(saved["rules"], "<program>"), is_saved=True))
        vectors = arrays["entities"], arrays["relations"]
        test = arrays.get("test", np.empty((0, 3), dtype=np.int64))  # Older files have none.
        return cls(saved["model"], index, *vectors, rules, arrays["validation"], test)

    def __repr__(self) -> str:
        counts: dict[str, Any] = {
            "triples": self.index.triples,
            "entities": self.entities,
            "relations": self.index.relations,
            "rules": self.rules.clauses,
        }
        sizes = ", ".join(f"{name}: {len(each):,}" for name, each in counts.items())
        return f"{type(GEOMETRIES[self.model]).__name__} ({sizes})"


def _as_splits(given: Any, split: str) -> Graph:
    """Triples that come without a split are taken for `split`."""
    if isinstance(given, str | os.PathLike) and Path(given).expanduser().is_dir():
        return Graph.read(given)
    return given if isinstance(given, Graph) else Graph(**{"train": (), split: given})
