"""Seeded, untrained modules."""

from typing import Any

import torch

from instil.injectors.educated import Educated, Injector
from instil.injectors.foreign import Foreign
from instil.injectors.mlp import MLP
from instil.knowledge.knowledge import Knowledge
from instil.training.recipe import Recipe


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
