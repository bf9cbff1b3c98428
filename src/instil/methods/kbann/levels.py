"""Units to weight matrices: KBANN's steps 4 to 6."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from instil.errors import InstilError
from instil.methods.kbann.units import Unit

FREE_UNITS = 8

Place = tuple[int, int]
"""A level, and a position in it. Level 0 holds the rules' leaves."""


class Block(NamedTuple):
    initial: np.ndarray
    free: np.ndarray
    """1 where training may move a value. Fixed rules have none, and so no links of weight 0."""
    free_units: int
    """How many of the last rows are units that stand for no rule, and start at random."""


class Level(NamedTuple):
    blocks: list[Block]
    """Weights from the level below and from `distant`; biases; at level 1, the table's weights."""
    distant: list[tuple[int, list[int]]]
    """The positions in lower levels that rules link to."""
    outputs: list[Unit]
    """The first units of the level."""
    units: Sequence[Unit]


def wire(
    units: Sequence[Unit], hidden: Mapping[int, int] | None, leaves: int, inputs: int
) -> list[Level]:
    places: dict[Unit | int, Place] = {leaf: (0, leaf) for leaf in range(leaves)}
    levels, width = [], leaves
    for number, members in enumerate(_arrange(units, hidden), start=1):
        levels.append(_level(members, number, width, places, inputs))
        places.update({unit: (number, place) for place, unit in enumerate(members)})
        width = len(members)
    return levels


def _arrange(units: Sequence[Unit], hidden: Mapping[int, int] | None) -> list[list[Unit]]:
    """The units of each level: outputs first, and free units last."""
    top = max(unit.level for unit in units)
    if hidden is None:
        # A class with no rule would otherwise see the table only through other classes' rules.
        is_partial = any(not unit.links for unit in units)
        hidden = dict.fromkeys(range(1, max(top, 2)), FREE_UNITS) if is_partial else {}
    top = max([top, *(level + 1 for level, count in hidden.items() if count)])
    levels: list[list[Unit]] = [[] for _ in range(top)]
    for unit in sorted(units, key=lambda unit: unit.label is None):
        # Outputs that feed nothing rise to the top, from where they reach every free unit.
        levels[(unit.level if unit.feeds else top) - 1].append(unit)
    for number, members in enumerate(levels, start=1):
        members += [Unit(omega=0) for _ in range(hidden.get(number, 0))]
        if not members:
            raise InstilError(f"Level {number} would have no units. Give it some in hidden=.")
    return levels


def _level(
    units: Sequence[Unit], number: int, width: int, places: Mapping[Unit | int, Place], inputs: int
) -> Level:
    sources = {places[link.source] for unit in units for link in unit.links}
    distant = sorted(place for place in sources if place[0] < number - 1)
    columns = {place: column for column, place in enumerate(distant, start=width)}
    weights = np.zeros((len(units), width + len(distant)), dtype=np.float32)
    linked = np.zeros(weights.shape, dtype=bool)
    linked[:, :width] = True
    for row, unit in enumerate(units):
        for link in unit.links:
            column = columns.get(places[link.source], places[link.source][1])
            weights[row, column] += -unit.omega if link.negated else unit.omega
            linked[row, column] = True
    trainable = np.array([[unit.trainable] for unit in units])
    free_units = sum(unit.omega == 0 for unit in units)
    blocks = [
        Block(weights, linked & trainable, free_units),
        Block(np.array([[unit.bias] for unit in units]), trainable, 0),
    ]
    if number == 1:
        zeros = np.zeros((len(units), inputs), dtype=np.float32)
        blocks.append(Block(zeros, np.broadcast_to(trainable, zeros.shape), free_units))
    by_level = groupby(distant, key=lambda place: place[0])
    return Level(
        blocks,
        [(lower, [position for _, position in group]) for lower, group in by_level],
        [unit for unit in units if unit.label is not None],
        units,
    )
