"""A theory that came out of a model or a table, and how true to it the theory is."""

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from instil.estimators.frames import as_frame
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.language.syntax import Program
from instil.tables.cells import as_pandas
from instil.tables.writing import write_atomically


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
    return knowledge.decide(knowledge.constraints.enforce(knowledge.conclude(values), values))


def rule_file(
    program: Program, heading: Sequence[str], remarks: Mapping[int, Sequence[str]]
) -> str:
    def commented(texts: Sequence[str]) -> list[str]:
        return [f"% {line}" for text in texts for line in text.splitlines()]

    directives = [":- ordered."] * program.ordered + [str(program.sequence)] * bool(
        program.sequence
    )
    paragraphs = [[*commented(heading), *directives], []]
    for place, clause in enumerate(program.clauses):
        if remarks.get(place):
            paragraphs += [[*commented(remarks[place]), str(clause)], []]
        else:
            paragraphs[-1].append(str(clause))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def difference(before: Sequence[object], after: str) -> str:
    """Of the remarks, it leaves out those that repeat the old clause."""
    new = [line for line in after.splitlines() if line and not line.startswith("% was: ")]
    lines = difflib.unified_diff(list(map(str, before)), new, "given", "extracted", lineterm="")
    return "".join(f"{line}\n" for line in lines)
