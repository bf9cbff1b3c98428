"""How often a model's predictions go against the directions that a theory states."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from instil.knowledge.analysis.steps import steps_along
from instil.knowledge.knowledge import Knowledge


def share_against(
    knowledge: Knowledge, outputs: Callable[[np.ndarray], np.ndarray], values: np.ndarray
) -> float:
    """The share of rows on which changing a column moves the prediction the wrong way.

    `outputs` is a predictor's method of that name.
    """

    def answer(changed: np.ndarray) -> np.ndarray:
        answers = np.full((len(changed), knowledge.target.outputs), np.nan)
        # Changing a cell can give a row on which the constraints allow no answer.
        if (possible := knowledge.constraints.allow_something(changed)).any():
            answers[possible] = outputs(changed[possible])
        return answers if knowledge.target.is_numeric else softmax(answers, axis=1)

    steps = [
        steps_along(answer, direction, knowledge.schema, values)
        for direction in knowledge.circuit.directions
    ]
    return float((np.vstack(steps) < 0).any(axis=0).mean())
