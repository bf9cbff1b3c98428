"""Why a row got its prediction."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from instil.estimators.contributions import contribution_table, in_words
from instil.estimators.decisions import chosen_probability, decide
from instil.knowledge.analysis.decompiler import Describer
from instil.knowledge.analysis.near_misses import near_misses
from instil.knowledge.analysis.rule_terms import cell_text
from instil.knowledge.circuit.graph import TRUE, node_of
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause
from instil.methods.predictor import Predictor

NEAR_MISSES_SHOWN = 3
CELLS_SHOWN, UNKNOWN_SHOWN = 12, 10
AGREEMENT = 0.25
"""How near two numbers must be to agree, in standard deviations of the target."""


def explain(predictor: Predictor, values: np.ndarray, costs: np.ndarray | None) -> pd.DataFrame:
    knowledge, target = predictor.knowledge, predictor.knowledge.target
    free = predictor.free_outputs(values)
    final = knowledge.constraints.enforce(free, values)
    own, predicted = decide(target, costs, free, free), decide(target, costs, free, final)
    concluded = knowledge.target.decide(knowledge.conclude(values))
    writer = _Writer(knowledge)
    reasons = [each for rows in knowledge.blocks(values) for each in writer.reasons(rows)]
    table = pd.DataFrame(reasons, columns=["fired", "nearly", "unknown"], dtype=str)
    covered = table["fired"] != ""
    if target.is_numeric:
        agrees = np.abs(own - concluded) <= AGREEMENT * knowledge.calibration.target[1]
    else:
        # A stated risk is no verdict, so it agrees only where it makes the class the likeliest.
        rules = knowledge.circuit.class_rules
        verdicts = np.array([rule.label if rule.risk is None else -1 for rule in rules], dtype=int)
        firing = knowledge.exact.fires(values, [rule.holds for rule in rules])
        agrees = (firing & (verdicts == own[:, None])).any(axis=1) | (own == concluded)
    broken = knowledge.constraints.broken(values, own)
    names = np.array([f"Log-odds of {name}" for name in target.names] or ["Number"], dtype=object)
    leads = names[np.zeros(len(values), int) if target.is_numeric else predicted]
    leads = leads + np.where(broken.any(axis=0), " before constraints: ", ": ")
    columns = {
        "prediction": target.labels(predicted),
        "probability": chosen_probability(final, predicted),
        "rules": target.labels(concluded).where(covered),
        "network": target.labels(own),
        "agrees": pd.Series(agrees, dtype="boolean").where(covered),
        **table[["fired", "nearly"]],
        "constraint": [writer.constraints(*pair) for pair in zip(broken.T, values, strict=True)],
        "unknown": table["unknown"],
        "score": leads + in_words(contribution_table(predictor, values, predicted)),
    }
    return pd.DataFrame(columns).drop(columns=["probability"] * target.is_numeric)


class _Writer:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._rules = knowledge.circuit.class_rules
        circuit, schema = knowledge.circuit, knowledge.schema
        self._test = cache(Describer(circuit.nodes, schema, {}).term)
        self._columns = cache(lambda *nodes: circuit.columns_under(nodes))
        self._headings = {r.clause.span: f"line {r.clause.line}: {r.clause}" for r in circuit.rules}
        self._cell = cache(
            lambda at, cell: f"{schema.names[at]} = {cell_text(schema.columns[at], cell)}"
        )

    def reasons(self, values: np.ndarray) -> Iterator[tuple[str, str, str]]:
        knowledge, rules = self._knowledge, self._rules
        fires = knowledge.firing(values)
        culprits, distances = near_misses(knowledge, values, [rule.body for rule in rules])
        read = [
            self._columns(node_of(rule.body), *[rule.value] * (rule.value is not None))
            for rule in rules
        ]
        bodies = [rule.body for rule in rules]
        truths = np.hstack(
            [knowledge.exact.truths_of(e, bodies) for _, e in knowledge.exact.blocks(values)]
        )
        for row, cells in enumerate(values.tolist()):
            fired = [
                self._cite(rules[p].clause, read[p], cells) for p in np.flatnonzero(fires[row])
            ]
            missed = np.flatnonzero(culprits[:, row] != TRUE)
            nearly = [
                self._cite(
                    rules[place].clause,
                    self._columns(node_of(test)),
                    cells,
                    f"needs {self._test(test)}; ",
                )
                for place in missed[np.argsort(distances[missed, row], kind="stable")][
                    :NEAR_MISSES_SHOWN
                ]
                for test in [int(culprits[place, row])]
            ]
            unknown = [
                self._cite(rules[place].clause, blank, cells)
                for place in np.flatnonzero(truths[:, row] == 0)[:UNKNOWN_SHOWN]
                if (blank := [at for at in read[place] if cells[at] != cells[at]])
            ]
            yield "\n".join(fired), "\n".join(nearly), "\n".join(unknown)

    def constraints(self, broken: np.ndarray, cells: np.ndarray) -> str:
        chosen = (self._knowledge.constraints.each[place] for place in np.flatnonzero(broken))
        return "\n".join(
            self._cite(c.clause, self._columns(*c.nodes), cells.tolist()) for c in chosen
        )

    def _cite(self, clause: Clause, columns: list[int], cells: list[float], lead: str = "") -> str:
        # NaN is no key for a cache, since it equals nothing; np.nan is found by identity.
        shown = [
            self._cell(at, cells[at] if cells[at] == cells[at] else np.nan)
            for at in columns[:CELLS_SHOWN]
        ]
        detail = lead + ", ".join(shown + ["..."] * (len(columns) > CELLS_SHOWN))
        return self._headings[clause.span] + (f" [{detail}]" if detail else "")


def as_text(explanation: pd.DataFrame) -> Iterator[str]:
    """A paragraph for each row."""

    def shown(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    for number, row in enumerate(explanation.to_dict("records"), start=1):
        chance = f" (probability {row['probability']:.3f})" if "probability" in row else ""
        lines = [f"Row {number}: {shown(row['prediction'])}{chance}"]
        if pd.isna(row["agrees"]):
            lines.append("No rule fires.")
        elif row["agrees"]:
            lead = "Before constraints, the" if row["constraint"] else "The"
            lines.append(f"{lead} model agrees with the rules.")
        else:
            lines.append(
                f"The rules say {shown(row['rules'])}, and the model {shown(row['network'])}."
            )
        leads = {
            "fired": "Fired",
            "nearly": "One test short",
            "unknown": "Left open by a missing cell",
            "constraint": f"Ruled out {shown(row['network'])}",
        }
        lines += [
            f"{lead}, {line}" for key, lead in leads.items() for line in row[key].splitlines()
        ]
        lines.append(row["score"])
        yield "\n  ".join(lines)
