"""Filtered ranks, a block of queries at a time."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from instil.errors import InstilError
from instil.graphs.index import Links

Scorer = Callable[[np.ndarray, np.ndarray], Tensor]
"""A function from heads and relations to the score of every entity as their tail."""

_SCORES_AT_ONCE = 8_000_000


def ranks(scorer: Scorer, triples: np.ndarray, known: Links, entities: int) -> np.ndarray:
    """Rank each tail, filtering out the other tails in `known`. Ties get their mean rank."""
    # By relation, since a block projects the entities once for each relation in it.
    order, found = np.argsort(triples[:, 1], kind="stable"), np.empty(len(triples))
    at_once = max(1, _SCORES_AT_ONCE // entities)
    for block in np.split(order, range(at_once, len(order), at_once)):
        heads, relations, tails = triples[block].T
        scores = scorer(heads, relations).cpu()
        if not scores.sum().isfinite():
            raise InstilError("Some of the model's scores are NaN or infinite. Fit it again.")
        own = torch.arange(len(block)), torch.tensor(tails)
        true = scores[own].unsqueeze(1)
        others = tuple(map(torch.tensor, known.tails(heads, relations)))
        scores[others] = scores[own] = -torch.inf
        found[block] = 1 + ((scores > true).sum(1) + (scores >= true).sum(1)).numpy() / 2
    return found


def summary(found: np.ndarray) -> dict[str, float]:
    hits = {f"hits_at_{k}": float(np.mean(found <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / found)), **hits, "mean_rank": float(found.mean())}
