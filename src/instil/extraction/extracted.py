"""A theory that came out of a model or a table, and how true to it the theory is."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from instil.data.cells import as_pandas
from instil.estimators.frames import as_frame
from instil.io.writing import write_atomically
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory


@dataclass(frozen=True, repr=False)
class ExtractedTheory(Theory):
    """Goes wherever a theory does. As text, it is a rule file with its figures in comments."""

    fidelity: float = np.nan
    """On the held-out rows: the share that get the model's class, or R² against its numbers."""
    held_out: tuple[int, ...] = field(default=(), compare=False)
    """The positions in X of the rows that the extraction did not see."""
    rules: int = 0
    """The clauses that conclude something."""
    diff: str = ""
    """A unified diff from the model's own theory."""
    knowledge: Knowledge = field(default=None, compare=False)  # type: ignore[assignment]

    def predict(self, X: Any) -> np.ndarray:
        """By the rules alone."""
        knowledge = self.knowledge
        table = as_frame(as_pandas(X), list(knowledge.schema.sources), "the theory")
        return knowledge.target.labels(
            answers(knowledge, knowledge.schema.values(table))
        ).to_numpy()

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.source.text.encode())

    def __str__(self) -> str:
        return self.source.text

    def __repr__(self) -> str:
        return f"<ExtractedTheory of {self.rules} rules, with fidelity {self.fidelity:.3f}>"


def answers(knowledge: Knowledge, values: np.ndarray) -> np.ndarray:
    return knowledge.target.decide(
        knowledge.constraints.enforce(knowledge.conclude(values), values)
    )
