"""Triples as numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from instil.errors import InstilError, suggest
from instil.io.triples import normal_name
from instil.relational.spans import spans


class Names:
    """The entities or the relations.

    A name is also found without its angle brackets, and an IRI by its last part if unique.
    """

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind, self.names = kind, list(names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _codes(self) -> dict[str, int]:
        short: dict[str, int] = {}
        # An older model file may hold names that are not in normal form.
        whole = {normal_name(name): code for code, name in enumerate(self.names)}
        bare = {n[1:-1] if n[:1] + n[-1:] == "<>" else n: code for n, code in whole.items()}
        for name, code in bare.items():
            if "://" in name:
                last = re.split("[#/]", name)[-1]
                short[last] = -1 if last in short else code
        return short | bare | whole | {name: code for code, name in enumerate(self.names)}

    def _find(self, name: str) -> int:
        code = self._codes.get(name, -1)
        return code if code >= 0 else self._codes.get(normal_name(name), -1)

    def codes(self, names: Iterable[str]) -> np.ndarray:
        """Return each name's number, or -1 if it is unknown."""
        found = [self._find(n) if isinstance(n, str) else -1 for n in np.asarray(names, object)]
        return np.array(found, dtype=np.int64)

    def code(self, name: str) -> int:
        if (code := self._find(name)) < 0:
            choices = [name for name, each in self._codes.items() if each >= 0]
            raise InstilError(f"Unknown {self.kind} {name!r}. {suggest(name, choices)}")
        return code


@dataclass(frozen=True, eq=False)
class Index:
    """Numbered triples.

    With R relations, relation r + R is the inverse of r, so that predicting a head is predicting a
    tail.
    """

    entities: Names
    relations: Names
    triples: np.ndarray
    """`[triples, 3]`."""

    @classmethod
    def of(cls, triples: pd.DataFrame) -> "Index":
        """Number the triples in sorted order, so that their order in a file does not matter."""
        ends, entities = pd.factorize(triples[["head", "tail"]].to_numpy().ravel(), sort=True)
        kinds, relations = pd.factorize(triples["relation"], sort=True)
        coded = np.stack([ends[::2], kinds, ends[1::2]], axis=1)
        order = np.lexsort(coded.T[::-1])
        return cls(Names("entity", entities), Names("relation", relations), coded[order])

    def code(self, triples: pd.DataFrame) -> np.ndarray:
        """Convert triples to numbers, with -1 for an unknown name."""
        kinds = {"head": self.entities, "relation": self.relations, "tail": self.entities}
        return np.stack([names.codes(triples[column]) for column, names in kinds.items()], axis=1)

    def both_ways(self, triples: np.ndarray) -> np.ndarray:
        return np.concatenate([triples, triples[:, ::-1] + [0, len(self.relations), 0]])

    def query_keys(self, triples: np.ndarray) -> np.ndarray:
        """One number for each (head, relation), in order of relation."""
        return triples[:, 1] * len(self.entities) + triples[:, 0]

    def keys(self, triples: np.ndarray) -> np.ndarray:
        return self.query_keys(triples) * len(self.entities) + triples[:, 2]

    @cached_property
    def links(self) -> "Links":
        return Links(self, self.triples)


class Links:
    """Finds the tails that some triples give to a head and a relation, or to its inverse."""

    def __init__(self, index: Index, triples: np.ndarray) -> None:
        self._entities = len(index.entities)
        self.keys = np.unique(index.keys(index.both_ways(triples)))
        self._queries, self._tails = np.divmod(self.keys, self._entities)

    def _runs(
        self, heads: np.ndarray, relations: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        queries = relations * self._entities + heads
        starts = self._queries.searchsorted(queries)
        return starts, self._queries.searchsorted(queries, side="right") - starts

    def sizes(self, heads: np.ndarray, relations: np.ndarray | int) -> np.ndarray:
        return self._runs(heads, relations)[1]

    def tails(
        self, heads: np.ndarray, relations: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each link: its place among `heads`, and its tail."""
        starts, sizes = self._runs(heads, relations)
        return np.arange(len(heads)).repeat(sizes), self._tails[spans(starts, sizes)]

    def has(self, heads: np.ndarray, relations: np.ndarray | int, tails: np.ndarray) -> np.ndarray:
        keys = (relations * self._entities + heads) * self._entities + tails
        return self.keys.take(self.keys.searchsorted(keys), mode="clip") == keys

    def pairs(self, relation: int) -> tuple[np.ndarray, np.ndarray]:
        start, end = self._queries.searchsorted(np.array([relation, relation + 1]) * self._entities)
        return self._queries[start:end] % self._entities, self._tails[start:end]
