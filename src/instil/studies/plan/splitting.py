"""Turns a user's groups, time, test rows or splitter into a design with no leakage."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from instil.data.copies import with_copies_grouped
from instil.data.parting import Parting, named_like_subjects, shaped_like_subjects
from instil.data.sample import Sample
from instil.data.schema import with_text_names
from instil.data.splits import TEST_SHARE, Split, latest, of_new_subjects
from instil.data.target import as_series
from instil.errors import InstilError, listed, notify
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.parted import parted
from instil.studies.plan.design import Design

_LEAST_UNITS = 6
"""The fewest rows or subjects that the training side and the test side each need."""


@dataclass(frozen=True, eq=False)
class Splitting:
    """The options of `study` that decide its splits. Any given test rows are at the end of `X`."""

    X: pd.DataFrame
    y: Any
    groups: Any = None
    time: Any = None
    is_test: np.ndarray | None = None
    may_guess: bool = True
    """Whether a column that is named like a subject's id may be used as the groups by default."""

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, time: Any, test: Any, may_guess: bool) -> "Splitting":
        X = with_text_names(X)
        if test is None:
            return cls(X, y, groups, time, None, may_guess)
        if not (isinstance(test, tuple | list) and len(test) == 2):
            raise InstilError(
                "test must be a pair of a table and its labels: test=(X_test, y_test)."
            )
        if not all(each is None or isinstance(each, str | bool) for each in (groups, time)):
            raise InstilError("With test rows, give groups and time as the names of columns.")
        rows, y, labels = with_text_names(test[0]), as_series(y), as_series(test[1])
        if absent := [name for name in X if name not in rows]:
            raise InstilError(f"The test rows lack the column {listed(absent)}. Add it.")
        if (len(X), len(rows)) != (len(y), len(labels)):
            raise InstilError("Pass one label per row, for the training and the test rows alike.")
        table = pd.concat([X, rows[X.columns]], ignore_index=True)
        y = pd.concat([y, labels], ignore_index=True).rename(y.name)
        return cls(table, y, groups, time, np.arange(len(table)) >= len(X), may_guess)

    def design(
        self, knowledge: Knowledge, sample: Sample, splitter: Any, seed: int
    ) -> tuple[Knowledge, Sample, Design]:
        """The knowledge, the labelled rows with their subjects and times, and the design."""
        from sklearn.model_selection import TimeSeriesSplit

        has_pools = self.time is not None or self.is_test is not None
        groups, notes = self._groups(knowledge, is_random=not has_pools and splitter is None)
        parting = Parting.of(self.X, groups, self.time)
        if isinstance(splitter, TimeSeriesSplit) and parting.times is None:
            parting = parting._replace(times=np.arange(len(sample), dtype=float))
        knowledge, sample = parted(knowledge, sample, parting)
        labelled = sample.labelled
        if unlabelled := int((~labelled).sum()):
            notify(f"The study leaves out the rows that have no label: {unlabelled:,} of them.")
            sample = sample.take(labelled)
        subjects = f"groups of {parting.group_column!r}" if parting.group_column else "groups"
        if splitter is not None:
            if self.is_test is not None:
                raise InstilError(
                    "A splitter chooses its own test rows. Pass a splitter or test=, not both."
                )
            splits = _listed(splitter, self.X[labelled], sample, seed)
            design = Design(listed=splits, words=f"{type(splitter).__name__} chooses the test rows")
        elif has_pools:
            design = self._pooled(sample, labelled, parting, subjects)
        elif sample.has_subjects:
            _check_enough(sample, "The table has")
            design = Design(
                words=f"a third of the {subjects} are for testing, each with all its rows"
            )
        else:
            design = Design()
        return knowledge, sample, replace(design, notes=(*notes, *design.notes))

    def _groups(self, knowledge: Knowledge, is_random: bool) -> tuple[Any, list[str]]:
        if self.groups is not None:
            return self.groups, []
        named = named_like_subjects(self.X)
        time = self.time if isinstance(self.time, str) else None
        found = [n for n in named or shaped_like_subjects(self.X) if n != time]
        if (is_test := self.is_test) is not None:
            found = [n for n in found if self.X[n][is_test].isin(self.X[n][~is_test]).any()]
        if not found:
            return None, []
        name, read = found[0], {knowledge.schema.names[at] for at in knowledge.circuit.columns}
        seen = f"The column {name!r} looks like the id of a subject with several rows"
        option = f"--group {name} (in Python, groups={name!r})"
        # If every subject is followed to the end, a split by time tests on no new subject.
        option += " in place of the time" * (self.time is not None)
        is_guessed = bool(named) and is_random and self.may_guess and name not in read
        note = (
            f"{seen}, so the study tests on subjects that it did not train on, as with {option}. "
            "To split row by row, pass --group none (groups=False)."
            if is_guessed
            else f"{seen}, and the split does not keep a subject's rows together. The scores may "
            f"then be far better than on new subjects. To test on those, pass {option}."
        )
        notify(note)
        return name if is_guessed else None, [note]

    def _pooled(
        self, sample: Sample, labelled: np.ndarray, parting: Parting, subjects: str
    ) -> Design:
        if self.is_test is None:
            assert sample.times is not None
            is_test = latest(sample.times, TEST_SHARE)
            by = f" by {parting.time_column!r}" * bool(parting.time_column)
            words = f"the latest {is_test.sum():,} rows{by} are for testing"
        else:
            is_test = self.is_test[labelled]
            words = f"{is_test.sum():,} rows were given for testing"
        pools, notes = Split(np.flatnonzero(~is_test), np.flatnonzero(is_test)), []
        pools = of_new_subjects(with_copies_grouped(sample), pools)
        if seen := is_test.sum() - len(pools.held_out):
            why = f"their {subjects} also have" if sample.has_subjects else "they are copies of"
            notes.append(
                f"{seen:,} of the {is_test.sum():,} test rows are left out, since {why} training "
                "rows."
            )
        _check_enough(sample.take(pools.training), "The training rows hold")
        _check_enough(sample.take(pools.held_out), " ".join([*notes, "The test rows hold"]))
        _check_split(sample, pools, "The study")
        return Design(pools=pools, words=words, notes=tuple(notes))


def _check_enough(sample: Sample, where: str) -> None:
    count = len(sample) if sample.groups is None else len(np.unique(sample.groups))
    if count < _LEAST_UNITS:
        unit = "groups" if sample.has_subjects else "labelled rows"
        raise InstilError(
            f"{where} too few {unit}: {count}, where a study needs {_LEAST_UNITS}. Add some, or "
            "split in another way."
        )


def _listed(splitter: Any, X: pd.DataFrame, sample: Sample, seed: int) -> tuple[Split, ...]:
    if not callable(getattr(splitter, "split", None)):
        raise InstilError(
            f"{splitter!r} is not a split. Pass 'fresh', 'fixed' or a scikit-learn splitter."
        )
    # Seed an unseeded splitter, or the study could not be resumed.
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy(splitter)
        splitter.random_state = seed
    order = np.argsort(np.zeros(len(X)) if sample.times is None else sample.times, kind="stable")
    rows, name = sample.take(order), type(splitter).__name__
    try:
        found = splitter.split(X.iloc[order], rows.labels, rows.groups)
        splits = tuple(Split(order[training], order[test]) for training, test in found)
    except (ValueError, IndexError) as error:
        raise InstilError(f"{name} cannot split the labelled rows: {error}") from error
    if not splits or not all(len(side) for split in splits for side in split):
        raise InstilError(f"{name} must give splits that have both training and test rows.")
    for split in splits:
        _check_split(sample, split, name)
    return splits


def _check_split(sample: Sample, split: Split, who: str) -> None:
    training, test = split
    if np.isin(test, training).any():
        raise InstilError(f"{who} would test on its own training rows. Use another splitter.")
    if sample.has_subjects and len(of_new_subjects(sample, split).held_out) < len(test):
        raise InstilError(
            f"{who} would put rows of one group on both sides. Use a splitter of groups, such as "
            "GroupKFold."
        )
    if sample.times is not None and sample.times[training].max() > sample.times[test].min():
        raise InstilError(
            f"{who} would train on rows that are later than its test rows. Test on later rows, "
            "or give no time."
        )
