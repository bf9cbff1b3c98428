"""The splice-junction case study of KINS, and the per-class errors of Towell and Shavlik.

Each repeat draws 1,000 rows and trains a network on each of their ten folds. A network's held-out
fold gives the per-class errors, and the mean of the ten networks is tested on the other 2,190 rows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import torch
from common import fit_each, mean_and_margin, save_figure, save_table
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.model_selection import StratifiedKFold, train_test_split
from torch import nn

import instil
from instil.data.sample import Sample
from instil.knowledge.knowledge import Knowledge
from instil.methods.plain import Plain
from instil.report.palette import looks

REPEATS, ROWS, FOLDS, HIDDEN = 30, 1000, 10, (64, 32)
CLASSES = ("N", "EI", "IE")
INJECTORS = {
    "plain": Plain(),
    "kins": instil.KINS(),
    "kins, graded": instil.KINS(logic="graded"),
    "kbann": instil.KBANN(),
}
PUBLISHED_ERRORS = {
    "KBANN": (4.62, 7.56, 8.47),
    "backpropagation": (5.29, 5.74, 10.75),
    "PEBLS": (6.86, 8.18, 7.55),
    "ID3": (8.84, 10.58, 13.99),
    "nearest neighbour": (31.11, 11.65, 9.09),
}

Probabilities = Callable[[Sample], np.ndarray]


def network(inputs: int) -> nn.Module:
    first, second = HIDDEN
    return nn.Sequential(
        *(nn.Linear(inputs, first), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(first, second), nn.ReLU(), nn.Dropout(0.2)),
        nn.Linear(second, len(CLASSES)),
    )


def tensors(knowledge: Knowledge, rows: Sample) -> tuple[torch.Tensor, torch.Tensor]:
    inputs = knowledge.encoder.transform(rows.values)
    return torch.from_numpy(inputs), torch.from_numpy(knowledge.facts(rows.values))


def train_as_towell(method: str, knowledge: Knowledge, rows: Sample) -> Probabilities:
    """Until 99% of the rows are fitted to within 0.25, or an accuracy of 90% stalls five epochs."""
    (x, facts), y = tensors(knowledge, rows), torch.tensor(rows.labels)
    is_kbann = method == "kbann"
    educated = INJECTORS[method].inject(None if is_kbann else network(x.shape[1]), knowledge)
    activate = torch.sigmoid if is_kbann else partial(torch.softmax, dim=1)
    optimiser, accuracies = torch.optim.Adam(educated.parameters(), fused=True), []
    for _ in range(100):
        educated.train()
        for batch in torch.randperm(len(y)).split(32):
            optimiser.zero_grad()
            educated.loss(x[batch], y[batch], facts[batch]).backward()
            optimiser.step()
        outputs = activate(educated.eval()(x, facts)).detach()
        is_fitted = (outputs - nn.functional.one_hot(y)).abs().amax(1) <= 0.25
        accuracies.append((outputs.argmax(1) == y).float().mean().item())
        has_stalled = accuracies[-1] >= 0.9 and len(accuracies) - np.argmax(accuracies) > 5
        if is_fitted.float().mean() >= 0.99 or has_stalled:
            break
    return lambda new: educated.predict_proba(*tensors(knowledge, new)).detach().numpy()


def fitted(
    method: str, knowledge: Knowledge, tables: list[Sample], seed: int
) -> Iterator[Probabilities]:
    if method == "anchor":
        for model in fit_each(method, knowledge, tables, seed * FOLDS, hidden=HIDDEN):
            yield lambda new, model=model: softmax(model.outputs(new.values), axis=1)
    else:
        torch.manual_seed(seed)
        yield from (train_as_towell(method, knowledge.refit(rows), rows) for rows in tables)


def repeat(method: str, seed: int, knowledge: Knowledge, sample: Sample) -> dict[str, object]:
    parts = train_test_split(
        np.arange(len(sample)), train_size=ROWS, stratify=sample.labels, random_state=seed
    )
    known, test = map(sample.take, parts)
    folds = list(StratifiedKFold(FOLDS).split(known.values, known.labels))
    models = list(fitted(method, knowledge, [known.take(rows) for rows, _ in folds], seed))
    is_wrong = np.empty(ROWS, dtype=bool)
    for model, (_, held_out) in zip(models, folds, strict=True):
        is_wrong[held_out] = model(known.take(held_out)).argmax(1) != known.labels[held_out]
    errors = {
        f"error_{name}": 100 * is_wrong[known.labels == knowledge.classes.index(name)].mean()
        for name in CLASSES
    }
    is_right = sum(model(test) for model in models).argmax(1) == test.labels
    return {"method": method, "accuracy": 100 * is_right.mean(), **errors}


def draw(scores: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.6), layout="constrained")
    colours = [looks(scores["method"])[method].colour for method in scores["method"]]
    panels = figure.subplots(1, len(CLASSES), sharex=True, sharey=True)
    for place, (axes, name) in enumerate(zip(panels, CLASSES, strict=True)):
        errors, margins = scores[f"error_{name}"], scores[f"error_{name}_margin"]
        axes.barh(scores["method"], errors, xerr=margins, color=colours, ecolor="#8a8f98")
        published = {f"{k}, published": each[place] for k, each in PUBLISHED_ERRORS.items()}
        axes.barh(list(published), list(published.values()), color="#c4c8ce")
        axes.set(title=name, xlabel="Error (%)")
    axes.invert_yaxis()
    return figure


def main() -> None:
    X, y, theory = instil.load_dataset("splice")
    jobs = product([*INJECTORS, "anchor"], range(REPEATS))
    bound = theory.bind_rows(X, y)
    runs = Parallel(-1)(delayed(repeat)(method, seed, *bound) for method, seed in jobs)
    scores = mean_and_margin(pd.DataFrame(runs), by="method")
    save_table(scores, "splice")
    save_figure(draw(scores), "splice")


if __name__ == "__main__":
    main()
