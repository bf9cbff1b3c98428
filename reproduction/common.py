"""What the reproductions share: fitting many networks at once, and where the scores go."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from matplotlib import rc_context
from matplotlib.figure import Figure

from instil.data.sample import Sample
from instil.engine.settings import Settings
from instil.knowledge.knowledge import Knowledge
from instil.methods.catalogue import as_method
from instil.methods.interface import TrainingSet
from instil.methods.predictor import Predictor
from instil.studies.run.executors import one_thread

ROOT = Path(__file__).parent.parent
SCORES = ROOT / "docs/reproduction"
PROGRESS = ROOT / "build/reproduction"


def fit_each(
    method: Any, knowledge: Knowledge, tables: Sequence[Sample], first_seed: int, **settings: Any
) -> Iterator[Predictor]:
    """A predictor for each table, which sees no other rows, even to scale its inputs."""
    trials = [
        TrainingSet(rows, knowledge.refit(rows), first_seed + n) for n, rows in enumerate(tables)
    ]
    recipe = Settings.suited_to(len(tables[0])).changed(settings)
    with one_thread():
        return iter(list(as_method(method, "godel").fit(trials, recipe)))


def run_all(work: Callable[..., list[dict[str, Any]]], jobs: Iterable[tuple]) -> pd.DataFrame:
    """The rows of every job. A finished job is kept in `PROGRESS`, so a stopped script resumes."""
    kept = Memory(PROGRESS, verbose=0).cache(work)
    finished = Parallel(-1)(delayed(kept)(*job) for job in jobs)
    return pd.DataFrame([row for rows in finished for row in rows])


def mean_and_margin(scores: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """The margin is two standard errors over the repeats, which share their data."""
    groups = scores.groupby(by, sort=False)
    margins = (2 * groups.sem()).add_suffix("_margin")
    columns = np.stack([groups.mean().columns, margins.columns], axis=1).ravel()
    return groups.mean().join(margins)[columns].assign(repeats=groups.size()).reset_index()


def save_table(table: pd.DataFrame, name: str) -> None:
    table.round(4).to_csv(SCORES / f"{name}.csv", index=False)
    print(name, table.round(4).to_string(index=False), sep="\n", end="\n\n", flush=True)


def save_figure(figure: Figure, name: str) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "instil"}):
        figure.savefig(SCORES / f"{name}.svg", metadata={"Date": None, "Creator": None})
