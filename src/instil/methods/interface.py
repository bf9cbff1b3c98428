"""What a method is. Instil's own methods and a user's have this one interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause, Declaration
from instil.methods.predictor import Predictor


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that one fit may learn from.

    Parameters
    ----------
    sample : Sample
        The training rows. Some may have no label, and they may have weights.
    knowledge : Knowledge
        The rules, with scales that were fitted on these rows alone.
    seed : int
        The seed for all that is random in this fit.
    traced : bool, default False
        Whether the study will ask the predictor for its learning curve.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge, sample = theory.bind_rows(X, y)
    >>> len(instil.TrainingSet(sample, knowledge, seed=0).sample)
    150
    """

    sample: Sample
    knowledge: Knowledge
    seed: int
    traced: bool = False


class Workload(NamedTuple):
    """What a study needs to know to share a method's fits among its workers."""

    fits: int = 64
    """How many to hand to `Method.fit` at once."""
    cost: float = 1.0
    """The rough time of one fit, relative to one of `plain`."""
    shares_cores: bool = True
    """Whether to divide the fits among workers. On a GPU, half of them take as long as all."""


class Method(ABC):
    """A way to make a predictor from rows and rules. It need not be a network.

    Subclass it and write `fit`. The estimators take an instance as `method=`, and `study` takes
    it in `methods=`. For a method that trains a network, subclass `Injector` instead.

    Attributes
    ----------
    audits : bool
        Whether its predictors say which labels and rules are probably wrong. False by default.
    reads_inputs : bool
        Whether it learns from columns that the rules do not read. If not, a model file holds
        none of their values. True by default.
    version : int
        Raise it when a change gives other results, and no study folder will mix the runs of
        the two. It is 1 by default.

    Examples
    --------
    >>> import instil
    >>> class Shares(instil.Predictor):
    ...     def unconstrained(self, values):
    ...         return np.tile(np.log(self.knowledge.counts), (len(values), 1))
    >>> class BaseRate(instil.Method):
    ...     def fit(self, training_sets, settings):
    ...         return (Shares(each.knowledge) for each in training_sets)
    >>> X, y, theory = instil.load_dataset("iris")
    >>> instil.RuleClassifier(theory, method=BaseRate()).fit(X, y).predict_proba(X[:1]).round(2)
    array([[0.33, 0.33, 0.33]])
    """

    audits: ClassVar[bool] = False
    reads_inputs: ClassVar[bool] = True
    version: ClassVar[int] = 1

    @abstractmethod
    def fit(
        self, training_sets: Iterable[TrainingSet], settings: Settings
    ) -> Iterator[Predictor | None]:
        """Fit one predictor for each training set.

        Parameters
        ----------
        training_sets : iterable of TrainingSet
            An estimator passes one. A study passes many, so that they can be fitted together.
        settings : Settings
            The user's options for networks.

        Yields
        ------
        Predictor or None
            One for each training set, in order. None means that its training diverged.
        """

    def supports(self, target: Target) -> bool:
        """Say whether the method can predict this target. By default it can predict any.

        Parameters
        ----------
        target : Target
            Its `is_numeric` is true in regression, and `classes` lists the classes otherwise.

        Returns
        -------
        bool
            If false, an estimator or a study refuses the method before any training.
        """
        return True

    def unmet(self, knowledge: Knowledge, settings: Settings) -> list[Declaration | Clause]:
        """Name the statements of a theory that this method cannot honour.

        Parameters
        ----------
        knowledge : Knowledge
            The theory, bound to a table.
        settings : Settings
            The user's options for networks.

        Returns
        -------
        list
            By default, every stated direction. If there is any, an estimator refuses to fit. A
            study runs the method, and says how often it breaks the directions.
        """
        return [each.declaration for each in knowledge.circuit.directions]

    def without_rules(self) -> "Method | None":
        """Give the same model without the rules, which a study then compares this method with.

        Returns
        -------
        Method or None
            A study adds it under this method's name with "-no-rules" at the end. None, the
            default, stands for "plain", which is the network of every injector.
        """
        return None

    def restore(
        self, knowledge: Knowledge, settings: Settings, arrays: Mapping[str, np.ndarray]
    ) -> Predictor:
        """Make a predictor again from what a model file holds. `load` calls this.

        Parameters
        ----------
        knowledge : Knowledge
            The rules and scales of the fit.
        settings : Settings
            The settings of the fit.
        arrays : mapping of str to numpy.ndarray
            What `Predictor.arrays` gave.

        Returns
        -------
        Predictor
            One that gives the same answers as the one that was saved.
        """
        raise InstilError(f"{type(self).__name__} has no restore method, so it cannot be loaded.")

    def workload(self, training: TrainingSet, settings: Settings) -> Workload:
        return Workload()
