"""A study as a list of independent, seeded chunks."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from instil.data.copies import with_copies_grouped
from instil.data.sample import Sample
from instil.data.splits import Split
from instil.engine.settings import Settings
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.methods.interface import Method, Workload
from instil.robustness.degradations import Degradation, Drop
from instil.robustness.metrics import Metric
from instil.robustness.omissions import Omission
from instil.robustness.runs import AGAINST, CLEAN
from instil.studies.plan.design import Design

_CELLS_WORTH_SPLITTING = 32
_LEAST_GROUPS = 6
_MAGNITUDES = Workload(128, 0.05)


class Cell(NamedTuple):
    """One set of training rows, which every method gets."""

    degradation: str
    level: float
    repeat: int


class Chunk(NamedTuple):
    method: str | None
    """None means that the chunk measures the cells' magnitudes, and trains nothing."""
    cells: tuple[Cell, ...]
    weight: float

    @property
    def cost(self) -> float:
        """A rough share of the study's time."""
        return self.weight * sum(0.1 + _share_of_rows(cell) for cell in self.cells)


class LeftOut(NamedTuple):
    """A method's runs on some cells, made again with part of the theory left out."""

    method: str
    omission: Omission
    statements: int
    cells: tuple[Cell, ...]
    rows: int


Measurements = dict[Cell, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Plan:
    sample: Sample
    theory: Theory
    knowledge: Knowledge
    methods: Mapping[str, Method]
    workloads: Mapping[str, Workload]
    degradations: Mapping[str, Degradation]
    levels: Mapping[str, tuple[float, ...]]
    metrics: Mapping[str, Metric]
    settings: Settings
    repeats: int
    fresh_splits: bool
    seed: int
    robust: bool
    design: Design = field(default_factory=Design)
    left_out: Mapping[str, LeftOut] = field(default_factory=dict, kw_only=True)

    @cached_property
    def grouped(self) -> Sample:
        """The table to split, with duplicate rows grouped unless their class has too few others."""
        sample = with_copies_grouped(self.sample) if self.robust else self.sample
        if sample.groups is None or sample.has_subjects:
            return sample
        distinct = pd.Series(sample.groups).groupby(sample.strata).transform("nunique").to_numpy()
        apart = sample.groups.max() + 1 + np.arange(len(sample))
        return replace(sample, groups=np.where(distinct < _LEAST_GROUPS, apart, sample.groups))

    @property
    def cells(self) -> list[Cell]:
        conditions = [(name, level) for name, levels in self.levels.items() for level in levels]
        return [
            Cell(name, level, repeat)
            for name, level in [(CLEAN, 0.0), *conditions]
            for repeat in range(self.repeats)
        ]

    @property
    def measures(self) -> list[str]:
        """What is measured of every run."""
        return [*self.metrics, *[AGAINST] * bool(self.knowledge.circuit.directions)]

    def split(self, repeat: int) -> Split:
        seed = seed_for("split", self.seed, repeat) if self.fresh_splits else self.seed
        pair_seed = seed_for("test", self.seed, repeat // 2) if self.fresh_splits else None
        return self.design.split(self.grouped, repeat, seed, pair_seed)

    @property
    def test_to_train(self) -> float:
        """The correction for overlapping splits that `score` takes. It is 0 for a fixed split."""
        return self.design.test_to_train(self.sample, self.split(0)) if self.fresh_splits else 0.0

    @cached_property
    def _class_sizes(self) -> list[np.ndarray]:
        strata, repeats = self.sample.strata, range(self.repeats if self.fresh_splits else 1)
        return [np.unique(strata[self.split(r).training], return_counts=True)[1] for r in repeats]

    def training_sizes(self, dropped: float = 0.0) -> list[int]:
        """How many rows each split trains on. With groups or a splitter, the counts may differ."""
        return [int(Drop.quotas(sizes, dropped).sum()) for sizes in self._class_sizes]

    def training_rows(self, dropped: float = 0.0) -> int:
        return round(fmean(self.training_sizes(dropped)))

    @cached_property
    def always_tests_two_classes(self) -> bool:
        tests = (self.split(repeat).held_out for repeat in range(self.repeats))
        return all(np.ptp(self.sample.labels[rows]) for rows in tests)

    def scores(self, test: Sample, outputs: np.ndarray | None) -> dict[str, float]:
        """Each metric of a run's outputs on the test rows. All are NaN if the run failed."""
        if outputs is None or np.isnan(outputs).any():
            return dict.fromkeys(self.metrics, np.nan)
        predicted = self.knowledge.target.decide(outputs)
        chances = predicted if test.target.is_numeric else softmax(outputs.astype(float), axis=1)
        return {
            name: each.function(test.labels, chances if each.probabilities else predicted)
            for name, each in self.metrics.items()
        }

    def chunks(self) -> list[Chunk]:
        """Divide the work into chunks, slowest first, so that no long one is left for the end.

        The chunks do not depend on the number of workers, and so neither do the results. Cells are
        sorted by size and then by repeat, since the cells of a repeat share their shuffles.
        """
        cells = sorted(self.cells, key=lambda cell: (_share_of_rows(cell), cell.repeat))
        chunks = []
        for name in [None, *self.methods]:
            workload = _MAGNITUDES if name is None else self.workloads[name]
            # Use at least two chunks, so that the slowest method does not occupy one worker while
            # the others wait.
            least = 1 + (workload.shares_cores and len(cells) >= _CELLS_WORTH_SPLITTING)
            parts = np.array_split(range(len(cells)), max(least, -(-len(cells) // workload.fits)))
            chunks += [Chunk(name, tuple(cells[i] for i in part), workload.cost) for part in parts]
        return sorted(chunks, key=lambda chunk: -chunk.cost)


def seed_for(purpose: str, seed: int, repeat: int) -> int:
    """A seed that does not depend on the study's other methods, levels and repeats."""
    entropy = [seed, repeat, zlib.crc32(purpose.encode())]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def _share_of_rows(cell: Cell) -> float:
    return 1 - cell.level if cell.degradation == "drop" else 1.0
