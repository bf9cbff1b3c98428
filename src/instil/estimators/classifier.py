"""A classifier that learns from rows and rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from instil.data.sample import Sample
from instil.data.target import ClassTarget, Target
from instil.errors import InstilError
from instil.estimators.base import RuleEstimator
from instil.estimators.decisions import Costs, Threshold, cost_matrix, decide
from instil.estimators.frames import Table
from instil.estimators.wrappers import classes_by_position
from instil.knowledge.theory import Theory


@dataclass(eq=False, repr=False, kw_only=True)
class RuleClassifier(ClassifierMixin, RuleEstimator):
    """A classifier that learns from rows and rules. No prediction breaks a constraint.

    It takes a table in raw units, which may hold text, dates and missing cells.

    Parameters
    ----------
    theory : Theory, str or pathlib.Path, optional
        The rules: a `Theory`, the text of one, or the path of a rule file.
    method : str or Method, default "anchor"
        How the rules are used: "anchor", "anchor-denoising", "anchor-trusting", "kins", "kill",
        "kbann", or one of the baselines "anchor-no-rules", "plain" and "rules". For options, pass
        an object such as `instil.KILL(weight=0.5)`, or a method of your own.
    estimator : scikit-learn estimator, optional
        A model of your own, such as LightGBM's. It is copied, and Anchor combines it with the
        rules by how each does on held-out rows. It is given the stated directions.
    logic : str or Logic, default "godel"
        The fuzzy logic that evaluates the rules, if `method` is given by name.
    classes : sequence, optional
        All the labels, where the training rows may lack some. With a network of your own, they
        also give the order of its outputs.
    class_weight : mapping or "balanced", optional
        How much the rows of each class count. "balanced" makes all classes count the same.
    threshold : float or mapping, optional
        With two classes, `{label: 0.2}` predicts that class when its probability is at least 0.2. A
        bare number applies to the class 1, True or yes. Changing it needs no new fit, and changes
        no probability.
    costs : mapping, optional
        In place of a threshold, the costs of errors, so that the cheapest class is predicted.
        `{"ill": 5}` is the cost of missing that class, and `{"ill": {"well": 5}}` of one wrong
        answer for it. Other errors cost 1, and right answers 0.
    columns : sequence of str, optional
        The names of an array's columns. By default they are x0, x1 and so on.
    network : torch.nn.Module or callable, optional
        A network of your own, which is copied, or a function `(inputs, outputs)` that makes one.
    inputs : sequence of str, optional
        The columns that the model reads. By default it reads all but ids. The rules may read
        the others too.
    scale : bool, default True
        Whether numbers are scaled before a network reads them.
    concepts : sequence of str, default ()
        The names of yes-or-no concepts that the network predicts for the rules. See `Concepts`.
    hidden : sequence of int, optional
        The sizes of the hidden layers of Instil's own network. By default they are 32 and 16.
        Anchor trains no network unless it is given one, and so ignores this and the next four.
    epochs : int, optional
        How long a network trains. By default this and its weight decay are chosen on held-out
        rows.
    batch_size : int, optional
        The rows in each step. By default it is 32, 64 or 256, by the size of the table.
    learning_rate : float, optional
        Adam's step size. By default it is 0.005.
    device : str, default "cpu"
        Where a network trains. Predictions always run on the CPU.
    random_state : int or numpy.random.RandomState, optional
        Pass a number to get the same model each time.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The labels, in the order of the columns of `predict_proba`.
    wrong_label_share_ : float
        An upper bound on the share of wrong labels or, when denoising, an estimate of that share.
        This and the next three are set by Anchor only.
    denoised_ : bool
        Whether the model takes some labels to be wrong, and predicts the true label.
    suspects_ : pandas.DataFrame
        The rows whose label is more likely wrong than right, by their index in X. A model file
        does not keep them.
    trust_ : pandas.DataFrame
        For each rule, how often it fires and how well the data supports it, from 0 to 1.
    estimator_ : scikit-learn estimator or list
        The fitted copy of `estimator`. It sees the classes numbered from 0, and may see the table
        encoded. With stated directions and more than two classes, it is a list of one-vs-rest
        models in the order of `classes_`. A loaded model does not have it.
    theory_ : Theory
        The parsed rules.
    knowledge_ : Knowledge
        The rules, bound to the training rows.
    predictor_ : Predictor
        What the method fitted.
    profile_ : Profile or None
        The summary of the training rows that `check` reads. Older model files have none.
    settings_ : Settings
        The options for networks, with their defaults filled in.
    columns_ : list of str
        The names of the columns that were seen in fitting.
    formats_ : dict
        How `read_table` read each of those columns. Pass it as `formats=` to read new rows alike.
    feature_names_in_ : numpy.ndarray
        The names of the columns, if X had names of its own.
    n_features_in_ : int
        The number of columns that were seen in fitting.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [12, 15, 40, 70], "income": [0, 5, 30, 10]})
    >>> rules = "approve :- income > 8.  :- approve, age < 18."
    >>> model = RuleClassifier(rules, random_state=0).fit(X, ["refuse"] * 2 + ["approve"] * 2)
    >>> model.predict_proba(pd.DataFrame({"age": [17], "income": [99]}))
    array([[0., 1.]])
    """

    _task = "classification"
    _is_renumbered = False

    classes: Sequence[str | int | float] | None = None
    class_weight: Mapping[Hashable, float] | str | None = None
    threshold: Threshold | None = None
    costs: Costs | None = None

    @property
    def classes_(self) -> np.ndarray:
        classes = self.knowledge_.classes
        if self._is_renumbered:
            return np.argsort(np.argsort(classes))
        return np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)

    def predict(self, X: Table) -> np.ndarray:
        """Predict a class that the constraints allow: the likeliest, or by `threshold` or `costs`.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.

        Returns
        -------
        numpy.ndarray of shape (rows,)
            The labels.
        """
        free, final = self.free_and_final(X)
        return self.classes_[decide(self.knowledge_.target, self.error_costs, free, final)]

    def predict_proba(self, X: Table, *, constrained: bool = True) -> np.ndarray:
        """Give each class's probability.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.
        constrained : bool, default True
            With False, the probabilities are the model's own, before any constraint.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            In the order of `classes_`. A class that a constraint forbids has exactly 0.
        """
        return softmax(self.free_and_final(X, constrained)[1], axis=1)

    def _costs_for(self, target: Target) -> np.ndarray | None:
        return cost_matrix(target, self.threshold, self.costs)

    def _decoded(self, labels: pd.Series, theory: Theory) -> pd.Series:
        """Restore the real labels for the rules, if a wrapper has renumbered them."""
        wrapper = self._enclosure.renumberer if theory.program.says_something else None
        classes = classes_by_position(labels, self.classes, wrapper)
        self._is_renumbered = classes is not None
        return labels if classes is None else labels.map(dict(enumerate(classes)))

    def _declared_classes(self, labels: pd.Series) -> Sequence[Any]:
        """Return the classes in sorted order, which scikit-learn's metrics assume."""
        if labels.dtype.kind in "fc":
            check_classification_targets(labels.dropna())
        classes = ClassTarget.of(labels, self.classes).classes
        if self.classes is not None and self.network is not None:
            return classes
        return sorted(classes, key=lambda label: (isinstance(label, str), label))

    def _class_weights(self, sample: Sample) -> np.ndarray | float:
        if self.class_weight is None:
            return 1.0
        weights = np.ones(sample.target.outputs)
        if self.class_weight == "balanced":
            weights /= np.bincount(sample.labels[sample.labelled], None, len(weights)).clip(1)
        elif isinstance(self.class_weight, Mapping):
            weights[sample.target.codes(list(self.class_weight))] = list(self.class_weight.values())
        if (
            not (isinstance(self.class_weight, Mapping) or self.class_weight == "balanced")
            or not (np.isfinite(weights) & (weights >= 0)).all()
        ):
            raise InstilError("class_weight must be 'balanced' or a dict of finite weights from 0.")
        return weights[sample.labels]
