"""A graph's knowledge as features for any model."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from instil.data.cells import as_text
from instil.errors import InstilError, listed, look_up, notify
from instil.estimators.frames import as_fitted, learn_columns
from instil.estimators.tags import TableEstimator
from instil.graphs.embedding import GraphEmbedding


class EntityFeatures(TransformerMixin, TableEstimator):
    """Replace columns of entity names by their vectors in a knowledge graph embedding.

    This lets any model use what the graph knows about an entity, even one that no training row
    names. The other columns are kept as they are. An empty cell gets the mean of all the entities'
    vectors. So does a name that the graph lacks, with an `InstilNotice`.

    Parameters
    ----------
    embedding : GraphEmbedding, str, path-like or None, default=None
        The result of `embed`, or the file that it was saved to. It must be set before `fit`.
    entities : str, int, sequence of these, or None, default=None
        The names or positions of the columns that hold entity names. None means all columns.

    Attributes
    ----------
    embedding_ : GraphEmbedding
        The embedding, loaded from its file if a path was given.
    entities_ : list of str
        The names of the columns that are replaced by vectors.
    columns_ : list of str
        The names of the columns seen during `fit`. An array's are ``x0``, ``x1`` and so on.
    formats_ : dict
        How `read_table` read each of those columns. Pass it as `formats=` to read new rows alike.
    n_features_in_ : int
        The number of columns seen during `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the columns seen during `fit`. It is set only if `X` had named columns.

    See Also
    --------
    embed : Learn the embedding of a graph.

    Examples
    --------
    >>> import pandas as pd
    >>> from instil import EntityFeatures, embed
    >>> triples = [("kenya", "locatedin", "africa"), ("spain", "locatedin", "europe")]
    >>> embedding = embed(triples, dimensions=2, epochs=5)
    >>> X = pd.DataFrame({"country": ["kenya", "spain"], "weight": [3, 1]})
    >>> EntityFeatures(embedding, "country").fit_transform(X).columns.tolist()
    ['country_0', 'country_1', 'weight']
    """

    def __init__(
        self,
        embedding: GraphEmbedding | str | os.PathLike[str] | None = None,
        entities: str | int | Sequence[str | int] | None = None,
    ) -> None:
        self.embedding = embedding
        self.entities = entities

    def fit(self, X: pd.DataFrame | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the columns of entity names, and check them against the graph.

        The embedding is not trained any further.

        Parameters
        ----------
        X : DataFrame, Series or array-like of shape (n_samples, n_features) or (n_samples,)
            The training table, or one column of names.
        y : array-like or None, default=None
            Ignored. It is present for compatibility with scikit-learn.

        Returns
        -------
        self : EntityFeatures
            The fitted transformer.

        Raises
        ------
        InstilError
            If there is no embedding, or a chosen column names no entity of the graph.
        """
        if isinstance(embedding := self.embedding, str | os.PathLike):
            embedding = GraphEmbedding.load(embedding)
        if not isinstance(embedding, GraphEmbedding):
            raise InstilError("EntityFeatures takes the result of instil.embed, or its file.")
        self.embedding_ = embedding
        table = learn_columns(self, _as_table(X))
        chosen = table.columns if self.entities is None else self.entities
        places = dict(enumerate(table.columns))
        self.entities_ = [places.get(each, each) for each in np.ravel(np.array(chosen, object))]
        for column in self.entities_:
            names = as_text(look_up("column", column, dict(table.items()))).dropna().unique()
            if (embedding.entities.codes(names) < 0).all():
                raise InstilError(
                    f"No name in the column {column!r} is an entity of the graph: it holds "
                    f"{listed(names)}, and the graph {listed(embedding.entities.names[:3])}. "
                    "Choose the columns with entities=, and read ids as text."
                )
        return self

    def transform(self, X: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        """Replace each entity name by its vector.

        Parameters
        ----------
        X : DataFrame, Series or array-like of shape (n_samples, n_features) or (n_samples,)
            The table, with the columns seen during `fit`.

        Returns
        -------
        DataFrame of shape (n_samples, n_features_out)
            The vectors, in columns named ``<column>_0``, ``<column>_1`` and so on, followed by the
            other columns of `X`.
        """
        check_is_fitted(self)
        table, vectors = as_fitted(self, _as_table(X)), self.embedding_.entity_vectors
        parts = []
        for column in self.entities_:
            places, distinct = pd.factorize(table[column], use_na_sentinel=False)
            names = as_text(distinct)
            codes = self.embedding_.entities.codes(names)
            if unknown := names[codes < 0].dropna().tolist():
                notify(
                    f"The graph lacks {listed(unknown)} of {column!r}. They get the mean vector."
                )
            rows = np.where(codes[:, None] < 0, vectors.mean(0), vectors[codes])
            parts.append(pd.DataFrame(rows[places], table.index, self._names(column)))
        return pd.concat([*parts, table.drop(columns=self.entities_)], axis=1)

    def _names(self, column: str) -> list[str]:
        return [f"{column}_{n}" for n in range(self.embedding_.entity_vectors.shape[1])]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            Ignored. It is present for compatibility with scikit-learn.

        Returns
        -------
        ndarray of str of shape (n_features_out,)
            A name for each dimension of each column of entities, and then the other columns.
        """
        check_is_fitted(self)
        names = [name for column in self.entities_ for name in self._names(column)]
        return np.array(names + [c for c in self.columns_ if c not in self.entities_], dtype=object)


def _as_table(X: Any) -> Any:
    if isinstance(X, pd.Series):
        return X.to_frame()
    return np.array(X, dtype=object)[:, None] if np.ndim(X) == 1 else X
