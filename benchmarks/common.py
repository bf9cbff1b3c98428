"""What several benchmarks share."""

import time
from collections.abc import Callable
from typing import Any

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def seconds(work: Callable[[], Any]) -> float:
    return timed(work)[1]


def best(work: Callable[[], object], most: int = 5) -> float:
    times = [seconds(work)]
    while len(times) < most and sum(times) < 5:
        times.append(seconds(work))
    return min(times)


def scikit_learn_network() -> Any:
    """With the same inputs as Instil's network."""
    encoding = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", max_categories=256),
    )
    return make_pipeline(encoding, MLPClassifier(random_state=0))
