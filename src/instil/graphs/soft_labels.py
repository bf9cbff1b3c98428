"""Rules as soft labels for the triples that they conclude, after RUGE (Guo et al., 2018)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from instil.errors import notify
from instil.graphs.index import Index
from instil.graphs.rules import GraphRule
from instil.language.syntax import Clause

_SHARPNESS, _LEAST_SHARE = 8, 0.1
_PRIOR_VOTES = 20
"""The pseudo-count of votes that every answer starts with, half of them correct."""


def conclusions(rules: Sequence[GraphRule], index: Index) -> pd.DataFrame:
    """Return each concluded triple, with its best rule's `confidence` and its `votes`."""
    keys, confidences, counts, idle = [], [], [], dict[Clause, bool]()
    for rule in rules:
        bound, (head, relation, tail) = rule.groundings(index), rule.conclusion
        triples = np.stack([bound[head], np.full_like(bound[head], relation), bound[tail]], axis=1)
        distinct, times = np.unique(index.keys(triples), return_counts=True)
        keys.append(distinct)
        counts.append(times * rule.clause.confidence)
        confidences.append(np.full(len(distinct), rule.clause.confidence))
        idle[rule.clause] = idle.get(rule.clause, True) and not len(distinct)
    if lines := [str(clause.line) for clause, is_idle in idle.items() if is_idle]:
        notify(f"No training triples match the rule on line {', '.join(lines[:20])}.")
    table = pd.DataFrame(
        {"confidence": np.concatenate(confidences), "votes": np.concatenate(counts)}
    )
    return table.groupby(np.concatenate(keys)).agg({"confidence": "max", "votes": "sum"})


def soft_labels(rules: Sequence[GraphRule], index: Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the concluded new triples in both directions, with weights from 0 to 1.

    A weight is the best rule's confidence, reduced for an answer with fewer votes than others.
    Votes are weighted by how often the graph confirms the rules when they give that answer.
    """
    found = conclusions(rules, index).query("votes > 0")
    queries, tails = np.divmod(found.index.to_numpy(), len(index.entities))
    triples = index.both_ways(np.stack([*np.divmod(queries, len(index.entities))[::-1], tails], 1))
    confidences, votes = np.tile(found.to_numpy().T, 2)
    is_new = ~index.links.has(*triples.T)
    # Where the graph gives no answer at all, it contradicts none.
    is_testable = index.links.sizes(*triples.T[:2]) > 0
    answers = np.unique(index.query_keys(triples[:, ::-1]), return_inverse=True)[1]
    borne_out, cast = (np.bincount(answers, votes * each) for each in (~is_new, is_testable))
    precision = (borne_out + _PRIOR_VOTES / 2) / (cast + _PRIOR_VOTES)
    scores = pd.Series((votes * precision[answers])[is_new])
    shares = scores / scores.groupby(index.query_keys(triples[is_new])).transform("max")
    kept = _LEAST_SHARE + (1 - _LEAST_SHARE) * shares.to_numpy() ** _SHARPNESS
    return triples[is_new], confidences[is_new] * kept
