"""A graph's knowledge as features for any model."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from instil.data.cells import as_text
from instil.errors import InstilError, listed, look_up, notify
from instil.estimators.frames import as_fitted, learn_columns
from instil.estimators.tags import TableEstimator
from instil.graphs.embedding import GraphEmbedding


class EntityFeatures(TransformerMixin, TableEstimator):
    """Replaces columns of entity names by their vectors, and keeps the other columns.

    `embedding` is what `instil.embed` gave, or its file. `entities` names or numbers the
    columns; by default, all. An empty cell gets the mean vector, and so, with a notice, does a name
    that the graph lacks.
    """

    def __init__(
        self,
        embedding: GraphEmbedding | str | os.PathLike[str] | None = None,
        entities: str | int | Sequence[str | int] | None = None,
    ) -> None:
        self.embedding = embedding
        self.entities = entities

    def fit(self, X: Any, y: Any = None) -> Self:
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

    def transform(self, X: Any) -> pd.DataFrame:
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

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = [name for column in self.entities_ for name in self._names(column)]
        return np.array(names + [c for c in self.columns_ if c not in self.entities_], dtype=object)


def _as_table(X: Any) -> Any:
    if isinstance(X, pd.Series):
        return X.to_frame()
    return np.array(X, dtype=object)[:, None] if np.ndim(X) == 1 else X
