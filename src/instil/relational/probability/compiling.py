"""Finds an order of the variables in which a program's diagrams are small, or gives up soon.

An OxiDD operation that outgrows its cache can take exponential time, and cannot be interrupted.
So a small attempt gets a cache many times its size, and a large one runs in a subprocess that can
be stopped.
"""

import os
import pickle
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from instil.errors import InstilError
from instil.relational.probability.choices import Choices
from instil.relational.probability.diagrams import Problem, attempt
from instil.relational.probability.orders import Reads, orders
from instil.relational.probability.sums import Sums, too_hard

if TYPE_CHECKING:
    from instil.relational.grounding import Grounding

NODES_PER_RULE, SECONDS_PER_RULE, LEAST_SECONDS = 8, 6e-6, 2.0
"""The nodes and processor seconds that are allowed for each ground rule of `limit`."""
_FIRST_TRY, _NODES_PER_BODY, _GROWTH = 3000, 20, 5
_MOST_HERE, _CACHE_PER_NODE, _LARGE_CACHE = 100_000, 32, 2**24


def compile_sums(
    grounding: "Grounding", choices: Choices, wanted: Sequence[int | None], limit: int
) -> Sums:
    """Compile sums whose roots are each wanted atom with the constraints, then those alone.

    None is an atom that cannot hold.
    """
    from instil.relational.strata import strata

    roots = [atom for atom in (*wanted, grounding.violation) if atom is not None]
    layers = strata(grounding, roots)
    steps: list[Sequence[int]] = [s for atoms, cycles in layers for s in (*zip(atoms), *cycles)]
    bodies = {atom: grounding.bodies[atom] for step in steps for atom in step}
    problem = Problem(bodies, steps, choices, wanted, grounding.violation, limit)
    candidates: Iterable[tuple[int, ...]] = (
        tuple(~each for each in order) for order in orders(_reads(problem), roots)
    )
    most = max(NODES_PER_RULE * limit, _FIRST_TRY)
    nodes = _FIRST_TRY + _NODES_PER_BODY * sum(map(len, bodies.values()))
    while nodes <= min(most, _MOST_HERE):
        found = _try_orders(problem, candidates, nodes, _CACHE_PER_NODE * nodes)
        if isinstance(found, Sums):
            return found
        candidates = found
        nodes = min(nodes * _GROWTH, _MOST_HERE) if nodes < _MOST_HERE else nodes * _GROWTH
    return _in_subprocess(problem, list(candidates), min(nodes, most), most)


def _reads(problem: Problem) -> Reads:
    """The atoms and choices that each atom's bodies read. A choice has a negative number."""
    of, certain = problem.choices.of, problem.choices.certain
    return {
        atom: [
            [~of[n] if n in of else n for n in map(abs, body) if n not in certain] for body in own
        ]
        for atom, own in problem.bodies.items()
    }


def _try_orders(
    problem: Problem, candidates: Iterable[tuple[int, ...]], nodes: int, cache: int
) -> Sums | list[tuple[int, ...]]:
    """The sums from the first order that fits, or else all the orders, most promising first."""
    progress: dict[tuple[int, ...], int] = {}
    for order in (order for order in candidates if order not in progress):
        if isinstance(found := attempt(problem, order, nodes, cache), Sums):
            return found
        progress[order] = found
    return sorted(progress, key=lambda order: -progress[order])


def _in_subprocess(
    problem: Problem, candidates: list[tuple[int, ...]], nodes: int, most: int
) -> Sums:
    import psutil

    seconds = max(SECONDS_PER_RULE * problem.limit, LEAST_SECONDS)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "work")).write_bytes(pickle.dumps((problem, candidates, nodes, most)))
        paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        worker = psutil.Popen([sys.executable, "-P", "-m", __name__, str(file)], env=paths)
        family = [worker]
        try:
            while psutil.wait_procs([worker], 0.02)[1]:
                # On Windows, a virtual environment's Python is a launcher with one child.
                family = [worker, *worker.children()]
                if sum(sum(each.cpu_times()[:2]) for each in family) > seconds:
                    raise too_hard(f"its decision diagrams take more than {seconds:g} s to build")
        except psutil.NoSuchProcess:
            worker.wait()
        finally:
            for each in family:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            worker.wait()
        found = pickle.loads(file.read_bytes())
    if isinstance(found, Sums):
        return found
    raise found if isinstance(found, InstilError) else too_hard("building its diagrams failed")


def _work(file: Path) -> None:
    problem, candidates, nodes, most = pickle.loads(file.read_bytes())
    found: object
    try:
        found = _try_orders(problem, candidates, nodes, min(_CACHE_PER_NODE * nodes, _LARGE_CACHE))
        if isinstance(found, list) and nodes < most:
            found = _try_orders(problem, found[:1], most, max(_LARGE_CACHE, 2 * most))
        if isinstance(found, list):
            raise too_hard(f"its decision diagrams need more than {most:,} nodes")
    except InstilError as error:
        found = error
    file.write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
