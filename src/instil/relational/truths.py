"""The probabilities or truths of ground atoms, in a program with no inputs."""

from typing import TYPE_CHECKING

from instil.relational.grounding import Grounding

if TYPE_CHECKING:
    from instil.knowledge.circuit.logics import Logic


def truths_of(
    grounding: Grounding, atoms: list[int], fuzzy: "Logic | None", limit: int
) -> dict[int, float]:
    if fuzzy:
        grounding.check_is_fuzzy()
    if not any(map(any, grounding.bodies.values())) and not grounding.violation:
        return dict.fromkeys(atoms, 1.0)  # The grounder settled them all.
    if fuzzy is None:
        from instil.relational.probability.answers import probabilities

        return dict(zip(atoms, probabilities(grounding, atoms, limit), strict=True))

    import torch

    from instil.relational.module import CompiledProgram

    wanted = [grounding.atoms[atom] for atom in atoms]
    module = CompiledProgram(grounding, wanted, fuzzy, families={})
    return dict(zip(atoms, module(torch.empty(0, dtype=torch.float64)).tolist(), strict=True))
