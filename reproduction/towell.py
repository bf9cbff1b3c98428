"""Training by Towell's stopping rule, which reads the training rows and holds none out."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from instil.data.sample import Sample
from instil.engine.adam import Adam, descend
from instil.engine.population import Population, restore
from instil.engine.rows import Rows
from instil.engine.settings import Settings
from instil.engine.trainer import without_denormals
from instil.knowledge.knowledge import Knowledge
from instil.methods.catalogue import as_method
from instil.methods.kbann.network import KbannNetwork
from instil.methods.network_predictor import NetworkPredictor
from instil.nn.educated import Educated
from instil.studies.run.executors import one_thread

MOST_EPOCHS, PATIENCE = 100, 5


class Fit(NamedTuple):
    stopped: NetworkPredictor
    epochs: int
    last: NetworkPredictor
    """The same network when the loop ended."""


def should_stop(fitted_share: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """For each network, from its training accuracies so far, as `[epochs, networks]`.

    `fitted_share` is the share of its rows that have every output within 0.25 of its target.
    """
    waited = len(accuracies) - 1 - accuracies.argmax(0)
    has_stalled = (accuracies[-1] >= 0.9) & (waited >= PATIENCE)
    return (fitted_share >= 0.99) | has_stalled | (len(accuracies) >= MOST_EPOCHS)


def fit_as_towell(
    method: Any,
    knowledge: Knowledge,
    tables: Sequence[Sample],
    first_seed: int,
    to_the_end: bool = False,
    **settings: Any,
) -> list[Fit]:
    """A network for each table, all trained at once by Adam. The tables have one length.

    With `to_the_end`, training goes on for all 100 epochs, to show what stopping cost.
    """
    injector, recipe = as_method(method), Settings.suited_to(len(tables[0])).changed(settings)
    seeds = range(first_seed, first_seed + len(tables))
    with one_thread(), without_denormals(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(first_seed)
        modules = [
            injector.build(knowledge.refit(table), recipe, seed)
            for table, seed in zip(tables, seeds, strict=True)
        ]
        rows = [Rows.of(t, m.knowledge, m) for t, m in zip(tables, modules, strict=True)]
        parts = ((each.inputs(slice(None)), each.prepared, each.targets) for each in rows)
        x, prepared, targets = map(torch.stack, zip(*parts, strict=True))
        population = Population(modules, seeds, torch.device("cpu"))
        trained, no_decay = population.weights + population.rules, torch.zeros(len(tables))
        adam = Adam(population, trained, recipe.learning_rate, no_decay)
        module, members = population.module, torch.arange(len(tables))[:, None]

        def predictor(member: int) -> NetworkPredictor:
            state = [tensor[member] for tensor in population.tensors]
            return NetworkPredictor(restore(deepcopy(modules[member]), state))

        stopped: dict[int, tuple[NetworkPredictor, int]] = {}
        accuracies = []
        for epoch in range(1, MOST_EPOCHS + 1):
            module.train()
            for batch in torch.rand(x.shape[:2]).argsort(1).split(recipe.batch_size, dim=1):
                signals = module.read(prepared[members, batch])
                loss = module.whole_loss(x[members, batch], signals, targets[members, batch])
                descend(loss, [adam])
            if len(stopped) < len(tables):
                fitted_share, accuracy = _fit_so_far(module.eval(), x, prepared, targets)
                accuracies.append(accuracy)
                done = np.flatnonzero(should_stop(fitted_share, np.array(accuracies))).tolist()
                stopped |= {each: (predictor(each), epoch) for each in done if each not in stopped}
            if len(stopped) == len(tables) and not to_the_end:
                break
        return [Fit(*stopped[member], predictor(member)) for member in range(len(tables))]


@torch.no_grad()
def _fit_so_far(
    module: Educated, x: Tensor, prepared: Tensor, targets: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """Each network's share of rows that are fitted to within 0.25, and its accuracy."""
    # KBANN's outputs are separate sigmoids, which `predict` would make sum to 1.
    is_kbann, signals = isinstance(module, KbannNetwork), module.read(prepared)
    outputs = module.logits(x, signals).sigmoid() if is_kbann else module.predict(x, signals).exp()
    is_fitted = (outputs.mT - targets).abs().amax(-1) <= 0.25
    is_right = outputs.mT.argmax(-1) == targets.argmax(-1)
    return is_fitted.double().mean(1).numpy(), is_right.double().mean(1).numpy()
