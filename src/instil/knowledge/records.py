"""Knowledge as plain data, for model files.

The circuit itself is kept, so a model does not depend on how a later compiler numbers its nodes.
"""

from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from instil.data.encoding import Encoder
from instil.data.schema import Column, Kind, Schema
from instil.data.target import target_of
from instil.data.text_tests import TextTest
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.circuit.facts import Calibration
from instil.knowledge.circuit.graph import Bound, Circuit, Constraint, Direction, Node, Op, Rule
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import NO_RULES, Theory
from instil.language.syntax import SIGNS

Arrays = dict[str, np.ndarray]


def record_knowledge(theory: Theory, knowledge: Knowledge) -> tuple[dict[str, Any], Arrays]:
    circuit = knowledge.circuit
    described = {
        # A decision table is kept as its rules, whose lines are its rows.
        "theory": {
            "text": theory.source.text,
            "name": PurePath(theory.source.name).name,
            "ordered": theory.ordered,
            "dialect": theory.dialect,
        },
        "schema": asdict(knowledge.schema),
        "target": asdict(knowledge.target),
        "circuit": {
            "nodes": [[node.op.name, *node[1:]] for node in circuit.nodes],
            "rules": [[rule.label, rule.body, rule.holds, rule.value] for rule in circuit.rules],
            "classes": list(circuit.classes.items()),
            "helpers": circuit.helpers,
            "constraints": [[each.forbids, each.bounds] for each in circuit.constraints],
            "concepts": circuit.concepts,
            "directions": [each[1:] for each in circuit.directions],
        },
    }
    arrays = {
        f"{part}.{name}": array
        for part in ("calibration", "encoder")
        for name, array in vars(getattr(knowledge, part)).items()
    }
    return described, arrays | {"counts": knowledge.counts}


def restore_knowledge(described: dict[str, Any], arrays: Arrays) -> tuple[Theory, Knowledge]:
    theory = Theory.parse(**described["theory"]) if described["theory"]["text"] else NO_RULES
    columns = (Column(**_with_tuples(each)) for each in described["schema"]["columns"])
    schema = Schema(
        tuple(replace(c, kind=Kind(c.kind), test=c.test and TextTest(*c.test)) for c in columns),
        described["schema"]["scaled"],
    )

    def part(name: str) -> Arrays:
        return {k.partition(".")[2]: array for k, array in arrays.items() if k.startswith(name)}

    # Format 1 read every number as it was, however far out.
    far = np.full(len(arrays["encoder.numeric"]), np.inf)
    unbounded = {"lowest": -far, "highest": far}
    return theory, Knowledge(
        schema,
        target_of(**described["target"]),
        ExactReading(_circuit(described["circuit"], theory)),
        Calibration(**part("calibration.")),
        Encoder(**unbounded | part("encoder.")),
        arrays["counts"],
    )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()}


def _circuit(saved: dict[str, Any], theory: Theory) -> Circuit:
    headless = [clause for clause in theory.clauses if clause.head is None]
    stated = [each for each in theory.program.declarations if each.kind in SIGNS]
    return Circuit(
        tuple(
            Node(Op[op], tuple(numbers), tuple(literals), tuple(constants), trainable)
            for op, numbers, literals, constants, trainable in saved["nodes"]
        ),
        tuple(Rule(c, *rest) for c, rest in zip(theory.clauses, saved["rules"], strict=True)),
        dict(saved["classes"]),
        saved["helpers"],
        theory.ordered,
        tuple(
            Constraint(clause, tuple(forbids), tuple(Bound(*bound) for bound in bounds))
            for clause, (forbids, bounds) in zip(headless, saved["constraints"], strict=True)
        ),
        tuple(saved["concepts"]),
        theory.program.declarations,
        tuple(
            Direction(declaration, *rest)
            for declaration, rest in zip(stated, saved.get("directions", ()), strict=True)
        ),
    )
