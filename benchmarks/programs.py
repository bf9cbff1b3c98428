"""Seconds to compile and run programs of about 100,000 ground rules, and to refuse larger ones."""

import time

import numpy as np
import torch
from common import seconds

import instil

PATHS = "path(X, Y) :- edge(X, Y). path(X, Z) :- edge(X, Y), path(Y, Z)."
REACH = "path(0, 0). path(0, Y) :- path(0, X), edge(X, Y)."
RANDOM = np.random.default_rng(0)
SHAPES = {
    "chain of 448": (PATHS, [(n, n + 1) for n in range(447)]),
    "ring of 316": (PATHS, [(n, (n + 1) % 316) for n in range(316)]),
    "dense, 100 nodes": (PATHS, np.argwhere(RANDOM.random((100, 100)) < 0.1).tolist()),
    "one path, 10,000 deep": (REACH, [(n, n + 1) for n in range(10_000)]),
}
NUMBERS = "".join(f"n({n}). " for n in range(1000))
RUNAWAYS = {
    "a join of 10^12": NUMBERS + "p(A, B, C, D) :- n(A), n(B), n(C), n(D).",
    "a derived join": NUMBERS + "m(A) :- n(A). p(A, B, C, D) :- m(A), m(B), m(C), m(D).",
    "counting for ever": "n(0). n(Y) :- n(X), Y is X + 1.",
}


def run(name: str, rules: str, edges: list) -> None:
    start = time.perf_counter()
    module = instil.Program.parse(rules).compile(
        inputs=[f"edge({a}, {b})" for a, b in edges], logic="product"
    )
    compiling, truths = time.perf_counter() - start, torch.rand(len(edges))
    forward = seconds(lambda: module(truths))
    both = seconds(lambda: module(truths.requires_grad_()).sum().backward())
    print(f"{name}: compile {compiling:.2f}, evaluate {forward:.3f}, with gradients {both:.3f}")


if __name__ == "__main__":
    instil.Program.parse("p.").compile()
    for name, shape in SHAPES.items():
        run(name, *shape)
    for name, text in RUNAWAYS.items():
        start = time.perf_counter()
        try:
            instil.Program.parse(text).compile()
        except instil.InstilError:
            print(f"{name}: refused in {time.perf_counter() - start:.2f}")
