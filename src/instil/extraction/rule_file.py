"""The text of an extracted theory, with its figures in comments."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from instil.data.sample import Sample
from instil.extraction.listing import rare_class_weights
from instil.knowledge.analysis.tally import tally
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause, SyntaxTree

Remarks = Mapping[int, Sequence[str]]
"""The comments on each clause, by the clause's position."""

WAS = "was: "


def rule_file(program: SyntaxTree, heading: Sequence[str], remarks: Remarks) -> str:
    def commented(texts: Sequence[str]) -> list[str]:
        return [f"% {line}" for text in texts for line in text.splitlines()]

    paragraphs = [[*commented(heading), *program.directives], []]
    for place, clause in enumerate(program.clauses):
        if remarks.get(place):
            paragraphs += [[*commented(remarks[place]), str(clause)], []]
        else:
            paragraphs[-1].append(str(clause))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def difference(given: Sequence[Clause], found: Sequence[Clause], remarks: Remarks) -> str:
    """A unified diff of the two theories, without the remarks that repeat an old clause."""
    text = rule_file(SyntaxTree(tuple(found)), [], remarks)
    new = [line for line in text.splitlines() if line and not line.startswith(f"% {WAS}")]
    lines = difflib.unified_diff(list(map(str, given)), new, "given", "extracted", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def heading(sample: Sample, held: np.ndarray, answers: np.ndarray, is_draft: bool) -> Iterator[str]:
    measure = "Fidelity to the model" if not is_draft else "Accuracy"
    if sample.target.is_numeric:
        measure = "R²" if is_draft else f"{measure} (R²)"
    labelled = np.flatnonzero(sample.labelled)
    yield (
        f"{measure}: {agreement(sample, held, answers):.3f} on {len(held):,} held-out rows, and "
        f"{agreement(sample, labelled, answers):.3f} on all {len(labelled):,}."
    )
    if not sample.target.is_numeric:
        share = np.bincount(sample.labels[labelled]).max() / len(labelled)
        yield f"Always answering the commonest class would get {share:.3f}."
    if is_draft and rare_class_weights(sample.take(labelled)).max() > 1:
        yield (
            "Rare classes were given extra weight, so a rule for one may be wrong on most of its "
            "rows."
        )
    if is_draft:
        yield (
            "These rules were learned from this table, so a study on the same rows will overrate "
            "them."
        )


def agreement(sample: Sample, rows: np.ndarray, answers: np.ndarray) -> float:
    """The share of equal classes, or R²."""
    labels, answers = sample.labels[rows], answers[rows]
    if not sample.target.is_numeric or not np.ptp(labels):
        return float(np.isclose(answers, labels, atol=0).mean())
    return float(1 - np.mean((answers - labels) ** 2) / labels.var())


def counts(knowledge: Knowledge, sample: Sample, is_draft: bool) -> Remarks:
    """A comment for each rule: how many rows it decides, and how well."""
    counted, remarks = tally(knowledge, sample), {}
    for place, rule in enumerate(knowledge.circuit.rules):
        rows, score = int(counted.fires[place]), counted.score[place]
        quality = f"{score:.0%} {'right' if is_draft else 'agree with the model'}"
        quality = f"RMSE {score:.3g}" if knowledge.target.is_numeric else quality
        if rule.label is not None:
            taken = f"{rows:,} row{'s' * (rows != 1)}"
            remarks[place] = [f"{taken}, {quality}" if score >= 0 else taken]
    return remarks
