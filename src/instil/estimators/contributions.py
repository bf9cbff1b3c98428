"""A table of what each rule and column adds to each row's score, and the same in words."""

import numpy as np
import pandas as pd

from instil.methods.contributions import scores_of
from instil.methods.predictor import Predictor

SHOWN = 4
_CELLS_PER_BLOCK = 400_000


def contribution_table(
    predictor: Predictor, values: np.ndarray, labels: np.ndarray
) -> pd.DataFrame:
    """Tabulate the parts, under ("base", ""), ("rule", ...), ("column", ...) and ("score", "")."""
    knowledge = predictor.knowledge
    schema, rules = knowledge.schema, knowledge.circuit.class_rules
    # A sequence's positions count as one column, and a test on a cell's text goes to that cell.
    sources = [c.test.column if c.test else c.sequence or c.name for c in schema.columns]
    names = [name for name in schema.sources if name in schema.needed]
    codes, blocks = pd.Index(names).get_indexer(sources), []
    width = 100 * knowledge.target.outputs + len(knowledge.circuit.nodes) + len(sources)
    for rows in np.array_split(
        np.arange(len(values)), 1 + len(values) // max(200, _CELLS_PER_BLOCK // width)
    ):
        if len(rows):
            scores = scores_of(knowledge, predictor.free_outputs(values[rows]), labels[rows])
            found = predictor.contributions(values[rows], labels[rows]).adding_up_to(scores)
            columns = np.zeros((len(rows), len(names)))
            np.add.at(columns.T, codes[codes >= 0], found.columns.T[codes >= 0])
            blocks.append(np.column_stack([found.base, found.rules, columns, scores]))
    headings = [
        ("base", ""),
        *(("rule", f"line {rule.clause.line}: {rule.clause}") for rule in rules),
        *(("column", name) for name in names),
        ("score", ""),
    ]
    table = np.vstack([np.zeros((0, len(headings))), *blocks])
    return pd.DataFrame(table, columns=pd.MultiIndex.from_tuples(headings))


def in_words(table: pd.DataFrame) -> list[str]:
    """Describe each row's score as the base, the largest parts, and the rest."""
    parts, base, scores = (
        table.to_numpy()[:, 1:-1],
        table["base"].to_numpy(),
        table["score"].to_numpy(),
    )
    names = [
        name.partition(":")[0] if kind == "rule" else name for kind, name in table.columns[1:-1]
    ]
    top = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :SHOWN]
    largest = np.take_along_axis(parts, top, axis=1)
    others = scores - base - largest.sum(axis=1)
    # About three figures, for scores of the usual size.
    sizes = np.abs(np.column_stack([base, scores, largest])).max(axis=1).clip(1e-9)
    decimals = np.clip(2 - np.floor(np.log10(sizes)), 0, 9).astype(int)
    texts = []
    for row, places in enumerate(decimals.tolist()):
        pairs = [
            *zip((names[at] for at in top[row]), largest[row], strict=True),
            ("the rest", others[row]),
        ]
        shown = [f"{name} {part:+.{places}f}" for name, part in pairs if round(part, places)]
        texts.append(
            f"{scores[row]:.{places}f} = " + ", ".join([f"base {base[row]:.{places}f}", *shown])
        )
    return texts
