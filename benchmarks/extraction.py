"""Extracted rules beside scikit-learn's tree, on rows that neither the model nor they have seen."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import timed
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import instil

BUDGETS = {"bcw": 12, "census": 20, "splice": 20}
SEEDS = range(5)


def splits(name: str) -> Iterator[tuple[Any, ...]]:
    X, y, theory = instil.load_dataset(name)
    for seed in SEEDS:
        yield seed, theory, *train_test_split(X, y, test_size=1 / 3, random_state=seed, stratify=y)


def letters_apart(X: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(map(list, X["dna"])).add_prefix("at") if "dna" in X else X


def encoded(model: Any) -> Any:
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoding = make_column_transformer(
        (words, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    return make_pipeline(FunctionTransformer(letters_apart), encoding, model)


def parsed_again(found: instil.ExtractedTheory, X: pd.DataFrame, y: pd.Series) -> Any:
    return instil.RuleClassifier(instil.Theory.parse(str(found)), method="rules").fit(X, y)


def show(title: str, rows: list[dict[str, float]]) -> None:
    means = pd.DataFrame(rows).mean()
    print(f"{title:18}", *(f"{name} {value:.3f}" for name, value in means.items()), flush=True)


def fidelity() -> None:
    """The tree has a leaf for each rule of the budget."""
    for name, budget in BUDGETS.items():
        for method in ("anchor", "plain", "boosting"):
            rows = []
            for seed, theory, X, X_test, y, _ in splits(name):
                model = instil.RuleClassifier(theory, method=method, random_state=seed)
                if method == "boosting":
                    model = encoded(HistGradientBoostingClassifier(random_state=seed))
                answers = model.fit(X, y).predict(X_test)
                found, seconds = timed(partial(instil.extract, model, X, max_rules=budget))
                tree = encoded(DecisionTreeClassifier(max_leaf_nodes=budget, random_state=0))
                _, tree_seconds = timed(lambda m=model, t=tree, X=X: t.fit(X, m.predict(X)))
                again = parsed_again(found, X, y)
                reported = np.mean((again.predict(X) == model.predict(X))[list(found.held_out)])
                assert reported == found.fidelity
                rows.append(
                    {
                        "rules": found.rules,
                        "fidelity": again.score(X_test, answers),
                        "seconds": seconds,
                        "tree": tree.score(X_test, answers),
                        "its seconds": tree_seconds,
                    }
                )
            show(f"{name} {method}", rows)


def promoters() -> None:
    """Ten-fold cross-validation, once for each seed."""
    X, y, theory = instil.load_dataset("promoters")
    for seed in SEEDS:
        hits = []
        for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y):
            rows = X.iloc[train], y.iloc[train]
            given = instil.RuleClassifier(theory, method="rules").fit(*rows)
            network = instil.RuleClassifier(theory, method="kbann", random_state=seed).fit(*rows)
            found = parsed_again(instil.extract(network, rows[0]), *rows)
            models = {"given": given, "KBANN": network, "M-of-N": found}
            each = {name: m.predict(X.iloc[test]) == y.iloc[test] for name, m in models.items()}
            hits += pd.DataFrame(each).to_dict("records")
        show(f"seed {seed}", hits)


def drafts() -> None:
    """The tree has at most as many leaves, and cross-validation chooses how many."""
    for name in ("iris", "wdbc", "bcw", "splice", "census"):
        rows = []
        for _, _, X, X_test, y, y_test in splits(name):
            found, seconds = timed(partial(instil.draft, X, y))
            sizes = {"max_leaf_nodes": range(2, 13)}
            tree = encoded(GridSearchCV(DecisionTreeClassifier(random_state=0), sizes, cv=4))
            _, tree_seconds = timed(partial(tree.fit, X, y))
            rows.append(
                {
                    "rules": found.rules,
                    "accuracy": np.mean(found.predict(X_test) == y_test),
                    "seconds": seconds,
                    "leaves": tree[-1].best_estimator_.get_n_leaves(),
                    "tree": tree.score(X_test, y_test),
                    "its seconds": tree_seconds,
                }
            )
        show(name, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", instil.InstilNotice)
    for part in (fidelity, promoters, drafts):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
