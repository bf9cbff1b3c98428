"""Exact probabilities beside ProbLog, and a training step beside PySDD with KLay.

It needs `pip install problog pysdd klaycircuits`. Each figure is the best of a few runs.
"""

import warnings
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from operator import or_

import klay
import torch
from common import best
from problog import get_evaluatable
from problog.program import PrologString
from pysdd.sdd import SddManager, Vtree

import instil

ROWS = 64


def edges(side: int) -> list[tuple[int, int]]:
    cells = product(range(side), range(side), (0, 1))
    return [
        (side * i + j, side * (i + down) + j + 1 - down)
        for i, j, down in cells
        if max(i + down, j + 1 - down) < side
    ]


REACH = "reach(0). reach(Y) :- reach(X), edge(X, Y). reach(Y) :- reach(X), edge(Y, X)."


def grid(side: int) -> str:
    facts = " ".join(f"0.5::edge({a}, {b})." for a, b in edges(side))
    return f"{facts} {REACH} query(reach({side**2 - 1}))."


def smokers(people: int) -> str:
    pairs = ((n, (n + step) % people) for n in range(people) for step in (1, -1, 3))
    facts = [*(f"person({n})." for n in range(people)), *(f"friend({a}, {b})." for a, b in pairs)]
    return (
        " ".join(facts)
        + """
        0.3::stress(X) :- person(X).  0.2::influences(X, Y) :- person(X), person(Y).
        smokes(X) :- stress(X).  smokes(X) :- friend(X, Y), influences(Y, X), smokes(Y).
        0.4::asthma(X) :- smokes(X).  evidence(smokes(1), true).  query(asthma(X)).
    """
    )


def chain(steps: int) -> str:
    seen = (f"evidence(wet({t}), {'true' if t % 3 else 'false'})." for t in range(1, steps + 1))
    return (
        " ".join(seen)
        + f"""
        0.5::rain(0).
        0.7::rain(T) :- between(1, {steps}, T), S is T - 1, rain(S).
        0.3::rain(T) :- between(1, {steps}, T), S is T - 1, \\+ rain(S).
        0.9::wet(T) :- between(1, {steps}, T), rain(T).
        0.2::wet(T) :- between(1, {steps}, T), \\+ rain(T).
        query(rain({steps})).
    """
    )


def answering(name: str, text: str, compilers: tuple[str, ...]) -> None:
    ours = instil.Program.parse(text).query()["truth"].sum()

    def problog(compiler: str) -> None:
        theirs = get_evaluatable(compiler).create_from(PrologString(text)).evaluate()
        assert abs(ours - sum(theirs.values())) < 1e-9

    own = best(lambda: instil.Program.parse(text).query())
    peer, compiler = min((best(partial(problog, each)), each) for each in compilers)
    print(
        f"{name}: Instil {own:.3f} s, ProbLog ({compiler}) {peer:.3f} s, {peer / own:.1f}x",
        flush=True,
    )


def reach_as_sdd(side: int) -> list:
    """Of several variable trees, the one that gives the smallest diagram."""
    links, found = edges(side), []
    for shape in ("right", "balanced"):
        manager = SddManager.from_vtree(Vtree(len(links), vtree_type=shape))
        reach = [manager.true(), *[manager.false()] * (side**2 - 1)]
        before = None
        while before != (before := [each.id for each in reach]):
            for at, (a, b) in enumerate(links, start=1):
                line = manager.literal(at)
                reach[a], reach[b] = reach[a] | reach[b] & line, reach[b] | reach[a] & line
        found.append([reach[-1]])
    return min(found, key=lambda roots: roots[0].size())


def hierarchy_as_sdd(labels: int) -> list:
    manager = SddManager.from_vtree(Vtree(labels, vtree_type="balanced"))
    manager.auto_gc_and_minimize_off()
    broken = reduce(
        or_, (manager.literal(c + 1) & ~manager.literal(p + 1) for c, p in tree(labels))
    )
    allowed = ~broken
    allowed.ref()
    manager.minimize()
    return [allowed]


def tree(labels: int) -> list[tuple[int, int]]:
    """Children and parents, three to one, numbered depth first."""
    order, pending = [], [0]
    while pending:
        order.append(node := pending.pop())
        pending += range(3 * node + 1, min(3 * node + 4, labels))
    return [(order.index(node), order.index((node - 1) // 3)) for node in order[1:]]


def stepping(name: str, module: instil.CompiledProgram, roots: list) -> None:
    circuit = klay.Circuit()
    for root in roots:
        circuit.add_sdd(root)
    logits = torch.randn(ROWS, len(module.inputs), requires_grad=True)

    def step(log_prob: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[], None]:
        return lambda: log_prob(logits).sum().backward()

    def ours(logits: torch.Tensor) -> torch.Tensor:
        return module.log_prob(logits.sigmoid())

    logsigmoid, peers = torch.nn.functional.logsigmoid, []
    for is_compiled in (False, True):
        layers = circuit.to_torch_module("log", compile=is_compiled)

        def theirs(logits: torch.Tensor, layers: Callable = layers) -> torch.Tensor:
            return layers(logsigmoid(logits), logsigmoid(-logits))

        torch.testing.assert_close(ours(logits), theirs(logits), atol=1e-3, rtol=1e-4)
        step(theirs)()
        peers.append(best(step(theirs), 30))
    own = best(step(ours), 30)
    ratio = f"{min(peers) / own:.1f}x"
    shown = " and ".join(f"{1000 * each:.2f}" for each in peers)
    print(
        f"{name}: Instil {1000 * own:.2f} ms, KLay plain and compiled {shown} ms, {ratio}",
        flush=True,
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    both, one = ("sdd", "ddnnf"), ("sdd",)
    for name, text, compilers in (
        ("3 by 3 grid", grid(3), both),
        ("4 by 4 grid", grid(4), one),
        ("5 by 5 grid", grid(5), one),
        ("6 smokers", smokers(6), both),
        ("8 smokers", smokers(8), one),
        ("Chain of 20", chain(20), both),
        ("Chain of 100", chain(100), ("ddnnf",)),
    ):
        answering(name, text, compilers)
    for side in (3, 4):
        inputs, goal = [f"edge({a}, {b})" for a, b in edges(side)], f"reach({side**2 - 1})"
        module = instil.Program.parse(REACH).compile(inputs=inputs, outputs=goal)
        stepping(f"{side} by {side} grid", module, reach_as_sdd(side))
    rules = " ".join(f"broken :- label({c}), \\+ label({p})." for c, p in tree(121))
    module = instil.Program.parse(rules + " kept :- \\+ broken.").compile(
        inputs=[f"label({n})" for n in range(121)], outputs="kept"
    )
    stepping("Hierarchy of 121", module, hierarchy_as_sdd(121))
