"""The embedding models. Each scores every one of some queries against every one of some tails."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize


class Settings(NamedTuple):
    dimensions: int
    large_dimensions: int
    """The number of dimensions for a graph with many entities."""
    learning_rate: float
    scale: float
    """The standard deviation of the initial vectors."""
    penalty: float
    leniency: float = 0.0
    """The q of the generalised cross-entropy (Zhang and Sabuncu, 2018).

    It down-weights unlikely triples, since a translation cannot fit every triple of a graph.
    """
    sampled: int = 1000
    """A graph with more entities scores a batch against its own tails, and this many others."""


class Geometry(ABC):
    settings: Settings

    def first_relations(self, noise: Tensor, more_noise: Tensor) -> Tensor:
        """Return the relations' initial rows, from two tables of noise as wide as an entity's."""
        return noise

    def vectors(self, entities: Tensor) -> Tensor:
        """The entities' rows, within the model's constraints."""
        return entities

    @abstractmethod
    def scores(self, heads: Tensor, relations: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        """Return scores `[heads, tails]`. Head n has the relation `relations[kinds[n]]`."""

    def sizes(self, rows: Tensor) -> Tensor:
        """Return the regularisation penalty of each row."""
        return rows.square().sum(-1)


class ComplEx(Geometry):
    """Re⟨h, r, conj(t)⟩ (Trouillon et al., 2016), with the N3 penalty (Lacroix et al., 2018)."""

    settings = Settings(512, 256, learning_rate=0.2, scale=0.003, penalty=0.009)

    def scores(self, heads: Tensor, relations: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        (a, b), (c, d) = heads.chunk(2, -1), relations.index_select(0, kinds).chunk(2, -1)
        return torch.cat([a * c - b * d, a * d + b * c], dim=-1) @ tails.T

    def sizes(self, rows: Tensor) -> Tensor:
        real, imaginary = rows.square().chunk(2, -1)
        squares = real + imaginary + 1e-12
        return (squares * squares.sqrt()).sum(-1)


class TransE(Geometry):
    """-‖h + r - t‖₁, with entities of length 1 (Bordes et al., 2013)."""

    settings = Settings(200, 64, learning_rate=0.1, scale=0.1, penalty=0, leniency=0.3, sampled=200)

    def vectors(self, entities: Tensor) -> Tensor:
        return normalize(entities, dim=-1)

    def scores(self, heads: Tensor, relations: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        return -torch.cdist(heads + relations.index_select(0, kinds), tails, p=1)


class TransH(Geometry):
    """-‖h⊥ + r - t⊥‖², on a hyperplane with the unit normal w (Wang et al., 2014)."""

    settings = Settings(64, 64, learning_rate=0.15, scale=0.1, penalty=0.003, leniency=0.8)

    def first_relations(self, noise: Tensor, more_noise: Tensor) -> Tensor:
        return torch.cat([noise, more_noise], dim=1)

    def scores(self, heads: Tensor, relations: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        shifts, normals = relations.chunk(2, -1)
        normals = normalize(normals, dim=-1)

        def projected(rows: Tensor, normal: Tensor) -> Tensor:
            return rows - (rows * normal).sum(-1, keepdim=True) * normal

        own = normals.index_select(0, kinds)
        queries = projected(heads, own) + shifts.index_select(0, kinds)
        tail_squares = tails.square().sum(-1) - (normals @ tails.T).square()
        return _closeness(
            queries, projected(queries, own), tails, tail_squares.index_select(0, kinds)
        )


class TransR(Geometry):
    """-‖Mh + r - Mt‖², with entities no longer than 1 (Lin et al., 2015)."""

    settings = Settings(32, 32, learning_rate=0.2, scale=0.1, penalty=0.005, leniency=0.5)

    def first_relations(self, noise: Tensor, more_noise: Tensor) -> Tensor:
        # Wider than the identity, or short entities would all be about equally likely.
        stretch = 2 * torch.eye(noise.shape[1]).flatten().expand(len(noise), -1)
        return torch.cat([noise, stretch], dim=1)

    def vectors(self, entities: Tensor) -> Tensor:
        return entities / entities.norm(dim=-1, keepdim=True).clamp(min=1)

    def scores(self, heads: Tensor, relations: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        width = heads.shape[1]
        shifts, matrices = relations[:, :width], relations[:, width:].view(-1, width, width)
        own = matrices.index_select(0, kinds)
        queries = (heads.unsqueeze(1) @ own).squeeze(1) + shifts.index_select(0, kinds)
        pulled_back = (queries.unsqueeze(1) @ own.mT).squeeze(1)
        tail_squares = (tails @ matrices).square().sum(-1)
        return _closeness(queries, pulled_back, tails, tail_squares.index_select(0, kinds))


def _closeness(queries: Tensor, pulled_back: Tensor, tails: Tensor, tail_squares: Tensor) -> Tensor:
    """-‖q - Pt‖² = 2(Pᵀq)·t - ‖q‖² - ‖Pt‖², so no tail is projected for each query."""
    squares = queries.square().sum(-1, keepdim=True) + tail_squares
    return torch.addmm(squares, pulled_back, tails.T, beta=-1, alpha=2)


GEOMETRIES: dict[str, Geometry] = {
    "complex": ComplEx(),
    "transe": TransE(),
    "transh": TransH(),
    "transr": TransR(),
}
