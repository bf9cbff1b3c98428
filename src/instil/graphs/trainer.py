"""Cross-entropy over the tails of each (head, relation), with Adagrad on the rows in use."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from instil.graphs.geometries import Geometry, Settings
from instil.graphs.index import Index
from instil.relational.spans import spans

_MOST_ANSWERS = 128
_LEAST_FIT = 0.02
_BATCHES, _LEAST_BATCH = 10, 32


class Queries:
    """Triples grouped by head and relation, since such a group shares one row of scores."""

    def __init__(
        self, index: Index, triples: np.ndarray, weights: np.ndarray, largest_batch: int
    ) -> None:
        order = index.keys(triples).argsort()
        self.triples, self.weights = triples[order], weights[order].astype(np.float32)
        keys = pd.Series(index.query_keys(self.triples))
        # A hub's answers are split, or one batch would score most of a large graph.
        self.starts = np.flatnonzero(keys.groupby(keys).cumcount() % _MOST_ANSWERS == 0)
        self.sizes = np.diff(self.starts, append=len(keys))
        size = np.clip(len(self.starts) // _BATCHES, _LEAST_BATCH, largest_batch)
        self.batches = -(-len(self.starts) // int(size))


class Trainer:
    def __init__(
        self, geometry: Geometry, settings: Settings, index: Index, seed: int, device: str
    ) -> None:
        self._geometry, self._settings, self._device = geometry, settings, device
        self._random = np.random.default_rng(seed)

        def noise(rows: int) -> Tensor:
            drawn = self._random.standard_normal((rows, settings.dimensions), dtype=np.float32)
            return torch.from_numpy(drawn) * settings.scale

        both_ways = 2 * len(index.relations)
        relations = geometry.first_relations(noise(both_ways), noise(both_ways))
        self.entities = _Table(noise(len(index.entities)).to(device))
        self.relations = _Table(relations.to(device))

    def epochs(self, queries: Queries, count: int) -> Iterator[int]:
        for epoch in range(1, count + 1):
            order = self._random.permutation(len(queries.starts))
            for batch in np.array_split(order, queries.batches):
                self._step(queries, batch)
            yield epoch

    @torch.enable_grad()
    def _step(self, queries: Queries, batch: np.ndarray) -> None:
        geometry, entities = self._geometry, len(self.entities.rows)
        starts, sizes = queries.starts[batch], queries.sizes[batch]
        heads, relations, _ = queries.triples[starts].T
        answers = spans(starts, sizes)
        tails = queries.triples[answers, 2]
        others = np.arange(entities)
        if entities > self._settings.sampled:
            others = self._random.integers(entities, size=self._settings.sampled)
        used, places = np.unique(np.concatenate([heads, tails, others]), return_inverse=True)
        used_relations, relation_places = np.unique(relations, return_inverse=True)
        head_places = self._tensor(places[: len(heads)])
        tail_places = self._tensor(places[len(heads) : len(heads) + len(tails)])
        kinds, weights = self._tensor(relation_places), self._tensor(queries.weights[answers])
        asking = self._tensor(np.arange(len(batch)).repeat(sizes))
        rows = self.entities.take(self._tensor(used))
        relation_rows = self.relations.take(self._tensor(used_relations))
        vectors = geometry.vectors(rows)
        scores = geometry.scores(
            vectors.index_select(0, head_places), relation_rows, kinds, vectors
        )

        # The gradient of the cross-entropy, written out: autograd would pass over it four times.
        totals = weights.new_zeros(len(batch)).index_add_(0, asking, weights)
        slopes = scores.detach().softmax(1)
        fits = (slopes[asking, tail_places] * totals[asking] + _LEAST_FIT).clamp_(max=1)
        pulls = weights * fits**self._settings.leniency
        slopes.mul_(torch.zeros_like(totals).index_add_(0, asking, pulls).unsqueeze(1))
        slopes.index_put_((asking, tail_places), -pulls, accumulate=True)
        uses = weights.new_zeros(len(used)).index_add_(0, head_places, totals)
        uses.index_add_(0, tail_places, weights)
        relation_uses = weights.new_zeros(len(used_relations)).index_add_(0, kinds, totals)
        penalty = geometry.sizes(rows) @ uses + geometry.sizes(relation_rows) @ relation_uses
        gradients = torch.autograd.grad(
            [scores, penalty * self._settings.penalty], [rows, relation_rows], [slopes, None]
        )
        for table, gradient in zip((self.entities, self.relations), gradients, strict=True):
            table.descend(gradient, self._settings.learning_rate)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)


class _Table:
    """An embedding table with sparse Adagrad, since torch's own is slow at sorting gradients."""

    def __init__(self, rows: Tensor) -> None:
        self.rows, self._squares = rows, torch.zeros_like(rows)

    def take(self, places: Tensor) -> Tensor:
        self._places, self._taken = places, self.rows.index_select(0, places)
        return self._taken.requires_grad_()

    def descend(self, gradient: Tensor, rate: float) -> None:
        squares = self._squares.index_select(0, self._places).addcmul_(gradient, gradient)
        self._squares.index_copy_(0, self._places, squares)
        updated = self._taken.detach().addcdiv_(gradient, squares.sqrt_().add_(1e-10), value=-rate)
        self.rows.index_copy_(0, self._places, updated)
