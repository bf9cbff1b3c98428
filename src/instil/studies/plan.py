"""A study as a list of independent, seeded chunks."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instil.injectors.anchor import Anchor
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.robustness.degradations import Degradation
from instil.robustness.metrics import Metric
from instil.robustness.runs import CLEAN
from instil.studies.splits import Split
from instil.tables.sample import Sample
from instil.training.methods import Method, RulesAlone
from instil.training.recipe import Recipe

_BYTES_PER_CHUNK = 400e6
_CELLS_WORTH_SPLITTING = 32
_NETWORKS_PER_CHUNK = 256
_TRIALS_PER_TUNED_NETWORK = 4


class Cell(NamedTuple):
    """One set of training rows, which every method gets."""

    degradation: str
    level: float
    repeat: int


class Chunk(NamedTuple):
    method: str | None
    """None measures the cells' magnitudes."""
    cells: tuple[Cell, ...]
    cost: float
    """A rough share of the study's time."""


@dataclass(frozen=True, eq=False)
class Plan:
    sample: Sample
    theory: Theory
    knowledge: Knowledge
    methods: Mapping[str, Method]
    degradations: Mapping[str, Degradation]
    levels: Mapping[str, tuple[float, ...]]
    metrics: Mapping[str, Metric]
    recipe: Recipe
    repeats: int
    fresh_splits: bool
    splits: Sequence[Split]
    seed: int

    @property
    def cells(self) -> list[Cell]:
        conditions = [(name, level) for name, levels in self.levels.items() for level in levels]
        return [
            Cell(name, level, repeat)
            for name, level in [(CLEAN, 0.0), *conditions]
            for repeat in range(self.repeats)
        ]

    def split(self, repeat: int) -> Split:
        return self.splits[repeat % len(self.splits)]

    def chunks(self) -> list[Chunk]:
        """Dearest first, so that no worker is left with a long one at the end.

        They do not depend on the number of workers, and so neither do the results.
        """
        cells = sorted(self.cells, key=_share_of_rows)
        cell_bytes = len(self.sample) * (self.knowledge.encoder.width + 100)
        most = _NETWORKS_PER_CHUNK // (1 if self.recipe.epochs else _TRIALS_PER_TUNED_NETWORK)
        count = -(-len(cells) // int(np.clip(_BYTES_PER_CHUNK // cell_bytes, 1, most)))
        # Or the dearest method would keep one worker busy while the others wait.
        count = max(count, 1 + (len(cells) >= _CELLS_WORTH_SPLITTING))
        groups = [[cells[i] for i in part] for part in np.array_split(range(len(cells)), count)]
        chunks = [
            Chunk(name, tuple(group), weight * sum(0.3 + _share_of_rows(cell) for cell in group))
            for name, weight in [(None, 0.05), *((n, _weight(m)) for n, m in self.methods.items())]
            for group in groups
        ]
        return sorted(chunks, key=lambda chunk: -chunk.cost)


def seed_for(purpose: str, seed: int, repeat: int) -> int:
    """Independent of the other methods, levels and repeats that the study holds."""
    entropy = [seed, repeat, zlib.crc32(purpose.encode())]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def _share_of_rows(cell: Cell) -> float:
    return 1 - cell.level if cell.degradation == "drop" else 1.0


def _weight(method: Method) -> float:
    if isinstance(method, RulesAlone):
        return 0.05
    return 3.0 if isinstance(getattr(method, "injector", None), Anchor) else 1.0
