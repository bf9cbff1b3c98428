"""How many cells of a method make one chunk."""

from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.engine.rows import Rows
from instil.engine.settings import Recipe
from instil.engine.trainer import is_cpu, population_size
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.method import Anchor
from instil.methods.catalogue import Method, Network, RulesAlone
from instil.methods.injector import build

_BYTES_PER_CHUNK, _BYTES_PER_CHUNK_ON_GPU = 900e6, 4e9
_TUNED_CELLS_PER_CHUNK = 64
_BYTES_OF_POSITIONS = 24
"""For each row and member: its label, and its places in the training rows and in a shuffle."""
_CANDIDATES = 4


class Sizing(NamedTuple):
    cells: int
    weight: float
    """The rough cost of a cell, where that of `plain` is 1."""
    shares_cores: bool = True
    """A GPU takes as long for half a population as for all of it."""


MAGNITUDES = Sizing(128, 0.05)


def sizing(method: Method, knowledge: Knowledge, recipe: Recipe, sample: Sample) -> Sizing:
    """A population, or as much of one as fits a worker's memory.

    It builds a module, so whatever an injector refuses, it refuses before any training.
    """
    if not isinstance(method, Network):
        return Sizing(_TUNED_CELLS_PER_CHUNK, 0.05 if isinstance(method, RulesAlone) else 1.0)
    module = build(method.injector, knowledge, recipe, seed=0, probe=sample)
    is_anchor = isinstance(method.injector, Anchor)
    is_tuned, on_cpu = is_anchor or not recipe.epochs, is_cpu(recipe.device)
    cells = population_size(module, recipe.batch_size, recipe.device)
    if is_tuned:
        cells = _TUNED_CELLS_PER_CHUNK if on_cpu else cells // _CANDIDATES
    # Rows are held twice: as they were made, and packed with those of the population.
    row = 2 * Rows.of(sample.take(np.arange(2)), knowledge, module).bytes_per_row
    row += _BYTES_OF_POSITIONS * (_CANDIDATES if is_tuned else 1)
    room = (_BYTES_PER_CHUNK if on_cpu else _BYTES_PER_CHUNK_ON_GPU) // (row * recipe.rows)
    weight = 3.0 if is_anchor else 1.3 if module.reads_facts else 1.0
    return Sizing(int(max(1, min(cells, room))), weight, on_cpu)
