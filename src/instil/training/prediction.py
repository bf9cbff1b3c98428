"""A trained module's answers for a table."""

import numpy as np
import torch

from instil.injectors.educated import Educated
from instil.knowledge.knowledge import Knowledge
from instil.training.rows import prepare

_ROWS_PER_BLOCK = 8192


@torch.no_grad()
def log_probabilities(module: Educated, knowledge: Knowledge, values: np.ndarray) -> np.ndarray:
    """`[rows, classes]`."""
    blocks = []
    for rows in np.array_split(values, 1 + len(values) // _ROWS_PER_BLOCK):
        x = torch.from_numpy(knowledge.encoder.transform(rows))
        blocks.append(module.log_proba(x, module.read(prepare(module, knowledge, rows))).mT)
    return torch.cat(blocks).numpy()
