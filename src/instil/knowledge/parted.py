"""Attaches subjects and times to a bound sample."""

from dataclasses import replace

import numpy as np

from instil.data.parting import Parting
from instil.data.sample import Sample
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge


def parted(
    knowledge: Knowledge, sample: Sample, parting: Parting, rows: np.ndarray | slice = slice(None)
) -> tuple[Knowledge, Sample]:
    """Add the subjects and times of these `rows`, and drop the group column from the inputs."""
    if parting.times is not None:
        sample = replace(sample, times=parting.times[rows])
    if parting.subjects is None:
        return knowledge, sample
    sample = replace(sample, groups=parting.subjects[rows], has_subjects=True)
    if np.ptp(parting.subjects[rows]) == 0:
        raise InstilError("Every row is in the same group, so none can be held out. Name another.")
    schema = sample.schema
    inputs = {each.sequence or each.name for each in schema.columns if each.is_input}
    if parting.group_column not in inputs:
        return knowledge, sample
    if len(inputs) == 1:
        raise InstilError(
            f"Beside the groups in {parting.group_column!r} there is no column to learn from. Add "
            "columns that describe the rows."
        )
    hidden = schema.with_inputs(inputs - {parting.group_column}).in_use(knowledge.circuit.columns)
    sample = replace(sample, schema=replace(hidden, scaled=schema.scaled))
    return Knowledge.fit(knowledge.exact, sample), sample
