"""A seeded, untrained module with the rows that it will train on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from instil.injectors.educated import Educated, Injector
from instil.injectors.foreign import Foreign
from instil.injectors.mlp import MLP
from instil.knowledge.knowledge import Knowledge
from instil.tables.sample import Sample
from instil.tables.target import UNLABELLED
from instil.training.recipe import Recipe
from instil.training.rows import Rows

_ENOUGH_ROWS = 1000
_MADE_PER_ROW = 8


@dataclass(frozen=True, eq=False)
class Task:
    module: Educated
    rows: Rows
    seed: int


def make_task(
    injector: Injector, knowledge: Knowledge, sample: Sample, recipe: Recipe, seed: int
) -> Task:
    module = build(injector, knowledge, recipe, seed)
    if module.wants_unlabelled_rows:
        sample = _with_recombined_rows(sample, np.random.default_rng(seed))
    return Task(module, Rows.of(sample, knowledge, module), seed)


def build(injector: Injector, knowledge: Knowledge, recipe: Recipe, seed: int) -> Educated:
    """With one seed, every injector starts from the same network. Global state is untouched."""
    classes = len(knowledge.classes)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: Any = None
        if not getattr(injector, "builds_network", False):
            network = MLP([knowledge.encoder.width, *recipe.hidden, classes])
        module = injector.inject(network, knowledge)
    return module if isinstance(module, Educated) else Foreign(module, classes)


def _with_recombined_rows(sample: Sample, random: np.random.Generator) -> Sample:
    """Top a small table up with unlabelled rows, each taking its cells from two real ones."""
    count = min(_MADE_PER_ROW * len(sample), _ENOUGH_ROWS - len(sample))
    if count <= 0:
        return sample
    parents = sample.values[random.integers(len(sample), size=(2, count))]
    children = np.where(random.random(parents[0].shape) < 0.5, *parents)
    labels = np.pad(sample.labels, (0, count), constant_values=UNLABELLED)
    return replace(sample, values=np.concatenate([sample.values, children]), labels=labels)
