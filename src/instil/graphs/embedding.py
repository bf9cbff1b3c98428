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
from instil.graphs.graph import SPLITS, Graph, as_triples
from instil.graphs.index import Index, Links, Names
from instil.graphs.ranking import ranks, summary
from instil.graphs.rules import GraphRule, bind_rules
from instil.io.archive import read_archive, write_archive
from instil.relational.program import Program

_TRIPLES_AT_ONCE = 128


@dataclass(frozen=True, eq=False, repr=False)
class GraphEmbedding:
    """What `instil.embed` gives. It keeps the training triples, to filter and explain answers."""

    model: str
    index: Index
    entity_vectors: np.ndarray
    relation_vectors: np.ndarray
    """A row for each relation, and then one for each inverse."""
    rules: Program
    validation: np.ndarray
    """Triples that are true too, so that `evaluate` never counts them against an answer."""

    @property
    def entities(self) -> Names:
        return self.index.entities

    @property
    def vectors(self) -> pd.DataFrame:
        """A row for each entity."""
        return pd.DataFrame(self.entity_vectors, self.entities.names)

    def tail_scores(
        self, heads: np.ndarray, relations: np.ndarray, tails: np.ndarray | None = None
    ) -> Tensor:
        """Against every entity or, in double precision, against `tails`."""
        used, kinds = np.unique(relations, return_inverse=True)
        entities = self.entity_vectors
        parts = [entities[heads], self.relation_vectors[used], entities]
        if tails is not None:
            parts = [part.astype(float) for part in (*parts[:2], entities[tails])]
        head_rows, relation_rows, tail_rows = map(torch.from_numpy, parts)
        geometry = GEOMETRIES[self.model]
        return geometry.scores(head_rows, relation_rows, torch.from_numpy(kinds), tail_rows)

    def score(self, triples: Any) -> np.ndarray:
        """Higher for a likelier triple: the mean of its scores as a tail and as a head."""
        coded = self.index.code(table := as_triples(triples))
        for row, place in np.argwhere(coded < 0)[:1]:
            (self.index.relations if place == 1 else self.entities).code(table.iat[row, place])
        both = self.index.both_ways(coded)
        blocks = np.split(both, range(_TRIPLES_AT_ONCE, len(both), _TRIPLES_AT_ONCE))
        scores = torch.cat([self.tail_scores(*block.T).diagonal() for block in blocks])
        return scores.view(2, -1).mean(0).float().numpy()

    def evaluate(self, graph: Any, *, split: str = "test") -> dict[str, Any]:
        """Filtered ranking of a graph's split, or of bare triples. Unknown names are `skipped`."""
        look_up("split", split, dict.fromkeys(SPLITS))
        if isinstance(graph, str | os.PathLike) and Path(graph).expanduser().is_dir():
            graph = Graph.read(graph)
        if not isinstance(graph, Graph):
            graph = Graph(**{"train": (), split: graph})
        if (asked := getattr(graph, split)).empty:
            raise InstilError(f"There are no {split} triples. Put some in {split}.txt.")
        index, coded = self.index, self.index.code(asked)
        is_seen = (coded >= 0).all(1)
        unseen = listed(dict.fromkeys(asked.to_numpy()[coded < 0]))
        if not is_seen.any():
            raise InstilError(f"Each triple has a name that the model never saw: {unseen}.")
        if skipped := int(np.count_nonzero(~is_seen)):
            notify(f"Skipped {skipped:,} triple(s) with a name that the model never saw: {unseen}.")
        if split != "train" and (trained := int(index.links.has(*coded[is_seen].T).sum())):
            notify(f"The model trained on {trained:,} of these triples, which flatters its scores.")
        splits = (index.code(getattr(graph, each)) for each in SPLITS)
        every = np.concatenate([index.triples, self.validation, *splits])
        known = Links(index, every[(every >= 0).all(1)])
        found = ranks(self.tail_scores, index.both_ways(coded[is_seen]), known, len(self.entities))
        tail, head = map(summary, found.reshape(2, -1))
        counts = {"triples": len(coded) - skipped, "skipped": skipped}
        return summary(found) | {"head": head, "tail": tail} | counts

    def predict(
        self,
        head: str | None = None,
        relation: str = "",
        tail: str | None = None,
        *,
        top: int = 10,
        known: bool = False,
    ) -> pd.DataFrame:
        """The likeliest entities for the end that is None; with `known`, also the stated ones.

        The probabilities sum to 1 over all that are ranked. `rule` is the surest one that concludes
        the triple, and `because` has its premises.
        """
        check_whole("top", top, least=1)
        entity, kind = self._query(head, relation, tail)
        scores = self.tail_scores(entity, kind)[0].double()
        stated = self.index.links.tails(entity, kind)[1]
        ranked = np.delete(np.arange(len(scores)), [] if known else stated)
        chances = scores[ranked].softmax(0).numpy()
        best = np.argsort(-chances, kind="stable")[:top]
        names = [self.entities.names[answer] for answer in ranked[best]]
        table = pd.DataFrame({"head": head, "relation": relation, "tail": tail}, range(len(best)))
        table["head" if head is None else "tail"], table["probability"] = names, chances[best]
        if known:
            table["known"] = np.isin(ranked[best], stated)
        if self.rules.clauses:
            reasons = self._reasons(int(entity[0]), int(kind[0]), ranked[best].tolist())
            table[["rule", "because"]] = pd.DataFrame(reasons, columns=["rule", "because"])
        return table

    def stated(self, head: str | None, relation: str, tail: str | None) -> list[str]:
        """The training triples' entities for the end that is None."""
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
        description = {
            "instil": version("instil"),
            "estimator": type(self).__name__,
            "model": self.model,
            "entities": self.entities.names,
            "relations": self.index.relations.names,
            "rules": self.rules.source.text,
        }
        arrays = {"entities": self.entity_vectors, "relations": self.relation_vectors}
        arrays |= {"triples": self.index.triples, "validation": self.validation}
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
        index, rules = Index(*names, arrays["triples"]), Program.parse(saved["rules"])
        vectors = arrays["entities"], arrays["relations"]
        return cls(saved["model"], index, *vectors, rules, arrays["validation"])

    def __repr__(self) -> str:
        counts: dict[str, Any] = {
            "triples": self.index.triples,
            "entities": self.entities,
            "relations": self.index.relations,
            "rules": self.rules.clauses,
        }
        sizes = ", ".join(f"{name}: {len(each):,}" for name, each in counts.items())
        return f"{type(GEOMETRIES[self.model]).__name__} ({sizes})"
