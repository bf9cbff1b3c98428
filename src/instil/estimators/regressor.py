"""A regressor that learns from rows and rules."""

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from instil.errors import InstilError
from instil.estimators.base import RuleEstimator
from instil.estimators.frames import Table
from instil.estimators.wrappers import TARGET_TRANSFORMER
from instil.knowledge.theory import Theory


class RuleRegressor(RegressorMixin, RuleEstimator):
    """A regressor that learns from rows and rules. No prediction leaves a constraint's bounds.

    It takes a table in raw units, which may hold text, dates and missing cells.

    Parameters
    ----------
    theory : Theory, str or pathlib.Path, optional
        The rules: a `Theory`, the text of one, or the path of a rule file.
    method : str or Method, default "anchor"
        How the rules are used: "anchor", "anchor-denoising", "anchor-trusting", "kins", "kill",
        or one of the baselines "anchor-no-rules", "plain" and "rules". For options, pass
        an object such as `instil.KILL(weight=0.5)`, or a method of your own.
    estimator : scikit-learn estimator, optional
        A model of your own, such as LightGBM's. It is copied, and Anchor combines it with the
        rules by how each does on held-out rows. It is given the stated directions.
    logic : str or Logic, default "godel"
        The fuzzy logic that evaluates the rules, if `method` is given by name.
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
    estimator_ : scikit-learn estimator
        The fitted copy of `estimator`, which may read the table encoded. A loaded model does not
        have it.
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
    >>> import pandas as pd
    >>> X, y = pd.DataFrame({"weight": [1800, 2500, 4000]}), pd.Series([35, 26, 15], name="mpg")
    >>> rules = "mpg(Y) :- Y is 60000 / weight.  :- mpg(Y), Y > 40."
    >>> RuleRegressor(rules, method="rules").fit(X, y).predict(pd.DataFrame({"weight": [1e3, 3e3]}))
    array([40., 20.])
    """

    _task = "regression"

    def predict(self, X: Table) -> np.ndarray:
        """Predict a number for each row.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.

        Returns
        -------
        numpy.ndarray of shape (rows,)
            The numbers, within the bounds of the constraints.
        """
        return self._outputs(X)[:, 0]

    def _decoded(self, labels: pd.Series, theory: Theory) -> pd.Series:
        if theory.program.says_something and self._enclosure.renumberer == TARGET_TRANSFORMER:
            raise InstilError(
                f"{TARGET_TRANSFORMER} changes the unit of the numbers that the rules use. "
                "Pass the raw target to RuleRegressor, which allows for a skewed one itself."
            )
        return labels
