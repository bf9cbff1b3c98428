"""Mines one- and two-step rules from a graph, by sparse matrix products."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from instil.errors import InstilError, check_whole, notify
from instil.graphs.graph import Graph, Triples, as_graph
from instil.graphs.index import Index
from instil.graphs.rules import MOST_GROUNDINGS
from instil.relational.ground_terms import written

_ONE_STEP = -1
_PATHS_AT_ONCE = 5_000_000
_SMOOTHING = 5
"""Conclusions added to each rule's count when ranking, so that 3 of 3 trails 90 of 100."""


def mine(
    graph: Graph | Triples,
    *,
    min_support: int = 3,
    min_confidence: float = 0.1,
    per_relation: int = 20,
) -> pd.DataFrame:
    """Find the rules that a knowledge graph's training triples support.

    Every rule whose body is a path of one or two relations, each in either direction, is counted
    over the pairs of different entities that its body links.

    Parameters
    ----------
    graph : Graph, DataFrame, iterable of triples, str or path-like
        The graph, its training triples, or a file or folder that `Graph.read` can read.
    min_support : int, default=3
        The smallest support that a rule may have.
    min_confidence : float, default=0.1
        The smallest confidence that a rule may have, from 0 to 1. A graph that lacks half of its
        true triples halves every confidence.
    per_relation : int, default=20
        The largest number of rules to keep for each relation. They are ranked by
        support / (pairs + 5), so that 3 pairs out of 3 rank below 90 out of 100.

    Returns
    -------
    DataFrame
        A row for each rule, grouped by relation with the best first. `embed` takes it as
        ``rules=``. The columns are:

        - ``rule``: the rule's text, with its confidence.
        - ``support``: the number of pairs linked by the body that also have the conclusion.
        - ``confidence``: their share of all the pairs that the body links.

    Examples
    --------
    >>> from instil import mine
    >>> pairs = [("ann", "bo"), ("cy", "di"), ("ed", "flo"), ("gus", "hal")]
    >>> triples = [(a, "parent", b) for a, b in pairs] + [(b, "child", a) for a, b in pairs[:3]]
    >>> mine(triples)
                                       rule  support  confidence
    0  0.75 :: child(X, Y) :- parent(Y, X).        3        0.75
    1     1 :: parent(X, Y) :- child(Y, X).        3        1.00
    """
    check_whole("min_support", min_support, least=1)
    check_whole("per_relation", per_relation, least=1)
    if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
        raise InstilError(f"min_confidence must be between 0 and 1, not {min_confidence!r}.")
    index = Index.of(as_graph(graph).train)
    counted = pd.concat(_Counter(index, min_support, min_confidence).rules(), ignore_index=True)
    counted["score"] = counted["support"] / (counted["pairs"] + _SMOOTHING)
    ranked = counted.sort_values(["head", "score", "second"], ascending=[True, False, True])
    best = ranked.groupby("head").head(per_relation)
    texts = [_text(index, rule) for rule in best.itertuples()]
    table = best.assign(rule=pd.Series(texts, best.index, dtype=object))
    return table[["rule", "support", "confidence"]].reset_index(drop=True)


class _Counter:
    def __init__(self, index: Index, min_support: int, min_confidence: float) -> None:
        self._least = min_support, min_confidence
        self._size, self._relations = len(index.entities), len(index.relations)
        pairs = map(index.links.pairs, range(2 * self._relations))
        shape = self._size, self._size
        self._steps = [sparse.csr_array((np.ones(len(p[0]), bool), p), shape) for p in pairs]
        heads, relations, tails = index.triples.T
        self._stated, places = np.unique(heads * self._size + tails, return_inverse=True)
        self._relations_of = sparse.csr_array((np.ones(len(places), int), (places, relations)))

    def rules(self) -> Iterator[pd.DataFrame]:
        steps, every = self._steps, np.arange(len(self._steps))
        side_by_side = sparse.hstack(steps, format="csr")
        alone = self._count(side_by_side, every).rename(columns={"second": "first"})
        yield alone[alone["first"] != alone["head"]].assign(second=_ONE_STEP)
        leaving = sparse.vstack([sparse.csr_array(step.sum(1)[None]) for step in steps]).tocsr()
        paths = (leaving[np.roll(every, self._relations)] @ leaving.T).toarray()
        if hubs := np.count_nonzero(paths > MOST_GROUNDINGS):
            notify(f"Left out {hubs:,} bodies that have over {MOST_GROUNDINGS:,} groundings each.")
        promising = _Bounds(leaving, self._relations, *self._least).promising
        for first, counts in enumerate(paths):
            seconds = promising(first, np.flatnonzero((counts > 0) & (counts <= MOST_GROUNDINGS)))
            parts = counts[seconds].cumsum() // _PATHS_AT_ONCE
            for part in np.unique(parts):
                chosen = seconds[parts == part]
                then = side_by_side
                if len(chosen) < len(steps):
                    then = sparse.hstack([steps[n] for n in chosen], "csr")
                yield self._count(steps[first] @ then, chosen).assign(first=first)

    def _count(self, linked: Any, bodies: np.ndarray) -> pd.DataFrame:
        """Count the rules. `linked` has each body's adjacency matrix, side by side."""
        starts, columns = (each.astype(np.int64) for each in linked.tocoo().coords)
        body, ends = np.divmod(columns, self._size)
        is_loop = starts == ends
        has_loops = np.bincount(body[is_loop], minlength=len(bodies)) > 0
        keys, body = (starts * self._size + ends)[~is_loop], body[~is_loop]
        places = self._stated.searchsorted(keys)
        is_stated = self._stated.take(places, mode="clip") == keys
        hits = np.ones(is_stated.sum(), int), (body[is_stated], places[is_stated])
        found = (
            sparse.csr_array(hits, (len(bodies), len(self._stated))) @ self._relations_of
        ).tocoo()
        pairs = np.bincount(body, minlength=len(bodies))[found.row]
        counts = {"support": found.data, "pairs": pairs, "confidence": found.data / pairs}
        table = {"head": found.col, "second": bodies[found.row], "has_loops": has_loops[found.row]}
        is_good = (found.data >= self._least[0]) & (counts["confidence"] >= self._least[1])
        return pd.DataFrame({name: column[is_good] for name, column in (table | counts).items()})


class _Bounds:
    """Rules out bodies by the entities' degrees alone. Most paths belong to such bodies."""

    def __init__(self, leaving: Any, relations: int, support: int, confidence: float) -> None:
        """`leaving` counts the links of each step, inverse ones last, from each entity."""
        self._leaving, self._relations, self._least = (
            leaving.tocsc(),
            relations,
            (support, confidence),
        )
        self._arriving = leaving[np.roll(np.arange(2 * relations), relations)]
        # How many triples of each relation start where a step can start, and end where it can end.
        self._starting = ((leaving > 0) @ leaving[:relations].T).toarray()
        self._ending = ((self._arriving > 0) @ self._arriving[:relations].T).toarray()

    def promising(self, first: int, seconds: np.ndarray) -> np.ndarray:
        if not len(seconds):
            return seconds
        most_support = np.minimum(self._starting[first], self._ending[seconds]).max(axis=1)
        # One middle entity links each of its predecessors to each successor, apart from loops.
        arriving = self._arriving[[first]]
        onward = self._leaving[:, arriving.indices].tocoo()
        ins, outs = arriving.data[onward.col], onward.data
        least_pairs = np.zeros(2 * self._relations, dtype=int)
        np.maximum.at(least_pairs, onward.row, ins * outs - np.minimum(ins, outs))
        support, confidence = self._least
        share = most_support / least_pairs[seconds].clip(1)
        return seconds[(most_support >= support) & (share >= confidence)]


def _text(index: Index, rule: Any) -> str:
    def link(relation: int, start: str, end: str) -> str:
        is_inverse, plain = divmod(relation, len(index.relations))
        ends = (end, start) if is_inverse else (start, end)
        return f"{written(index.relations.names[plain])}({', '.join(ends)})"

    if rule.second == _ONE_STEP:
        body = [link(rule.first, "X", "Y")]
    else:
        body = [link(rule.first, "X", "Z"), link(rule.second, "Z", "Y")]
    body += ["X \\= Y"] * rule.has_loops
    return f"{rule.confidence:.3g} :: {link(rule.head, 'X', 'Y')} :- {', '.join(body)}."
