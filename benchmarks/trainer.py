"""Microseconds per network and Adam step: the population trainer beside two ordinary loops.

Everything runs on one thread, on real data with the built-in theories and the paper's network
shapes. The timings take turns, and each figure is the best of several rounds.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from torch import nn

from instil import KBANN, KILL, KINS, load_dataset
from instil.datasets.catalogue import BUILT_IN
from instil.engine.rows import Rows
from instil.engine.settings import Settings
from instil.engine.trainer import Member, population_size, train
from instil.methods.plain import Plain
from instil.nn.mlp import MLP

BATCH, ROUNDS, ROWS = 32, 3, 4000
STEPS = {"bcw": 600, "splice": 400, "census": 400}
INJECTORS = {"plain": Plain(), "kins": KINS(), "kill": KILL(), "kbann": KBANN()}

Timed = Callable[[], int]
"""Trains, and returns the number of steps summed over its networks."""


def pytorch_loop(sizes: list[int], x: torch.Tensor, y: torch.Tensor, steps: int) -> Timed:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    network = nn.Sequential(*layers[:-1])
    optimiser = torch.optim.Adam(network.parameters())

    def run() -> int:
        for rows in torch.randint(len(x), (steps, BATCH)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
            optimiser.step()
        return steps

    return run


def scikit_learn(sizes: list[int], x: np.ndarray, y: np.ndarray, steps: int) -> Timed:
    per_epoch = -(-len(x) // BATCH)
    epochs = -(-steps // per_epoch)
    model = MLPClassifier(sizes[1:-1], batch_size=BATCH, max_iter=epochs, n_iter_no_change=epochs)
    return lambda: model.fit(x, y).n_iter_ * per_epoch


def contenders(name: str, device: str) -> dict[str, Timed]:
    X, y, theory = load_dataset(name)
    knowledge, sample = theory.bind_rows(X, y)
    sample = sample.take(np.random.default_rng(0).permutation(len(sample))[:ROWS])
    sizes = [knowledge.encoder.width, *BUILT_IN[name].paper_layers, len(knowledge.classes)]
    x = knowledge.encoder.transform(sample.values)
    steps = STEPS[name]

    def population(injector: KINS | KILL | KBANN | Plain) -> Timed:
        def build() -> nn.Module:
            return injector.inject(None if injector == KBANN() else MLP(sizes), knowledge)

        modules = [build() for _ in range(population_size(build(), BATCH, device))]
        rows = Rows.of(sample, knowledge, modules[0])
        # Each member has a copy of the rows, as it has in a study.
        members = [Member(module, replace(rows), steps, n) for n, module in enumerate(modules)]
        return lambda: sum(each.steps for each in train(members, Settings(device=device)))

    return {
        "PyTorch loop": pytorch_loop(sizes, torch.tensor(x), torch.tensor(sample.labels), steps),
        "MLPClassifier": scikit_learn(sizes, x, sample.labels, steps),
        **{method: population(injector) for method, injector in INJECTORS.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(STEPS))
    parser.add_argument("--device", default="cpu", help="for the populations; loops use the CPU")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':8}{'':15}{'µs':>8}{'x faster than loop':>20}{'x cost of plain':>17}")
    for name in arguments.data:
        timed = contenders(name, arguments.device)
        best = dict.fromkeys(timed, float("inf"))
        for _ in range(ROUNDS):
            for label, run in timed.items():
                start = time.perf_counter()
                steps = run()
                best[label] = min(best[label], (time.perf_counter() - start) / steps * 1e6)
        for label, micros in best.items():
            faster, cost = best["PyTorch loop"] / micros, micros / best["plain"]
            print(f"{name:8}{label:15}{micros:8.2f}{faster:20.1f}{cost:17.2f}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
