"""Training and test rows."""

from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.errors import InstilError

TEST_SHARE = 1 / 3
LEAST_ROWS_PER_CLASS = 3


class Split(NamedTuple):
    training: np.ndarray
    test: np.ndarray


def stratified_split(labels: np.ndarray, seed: int) -> Split:
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(labels), dtype=np.int32)
    return Split(*train_test_split(rows, test_size=TEST_SHARE, random_state=seed, stratify=labels))


def check_splittable(sample: Sample) -> None:
    if sample.target.is_numeric:
        if len(sample) < 2 * LEAST_ROWS_PER_CLASS or not np.ptp(sample.labels):
            raise InstilError(
                f"A regression needs {2 * LEAST_ROWS_PER_CLASS} rows and a target that varies. "
                "Add rows, or check that this is the right column."
            )
        return
    counts = np.bincount(sample.labels, minlength=len(sample.target.classes))
    if np.count_nonzero(counts) < 2:
        raise InstilError("The labelled rows hold a single class. Add rows of another class.")
    small = [
        f"{name!r} has {count}"
        for name, count in zip(sample.target.names, counts, strict=True)
        if 0 < count < LEAST_ROWS_PER_CLASS
    ]
    if small:
        raise InstilError(
            f"A class needs {LEAST_ROWS_PER_CLASS} rows to be split into training and test rows, "
            f"but {', '.join(small[:8])}. Add rows, correct a misspelt label, or merge or remove "
            "the class."
        )
