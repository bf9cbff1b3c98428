"""The poker case study of KILL: train on the 25,010 public hands, and test on a million dealt."""

import numpy as np
import pandas as pd
from common import fit_each, mean_and_margin, run_all, save_table
from towell import fit_as_towell

import instil
from instil.data.sample import Sample
from instil.methods.predictor import Predictor
from instil.robustness.metrics import accuracy, macro_f1

REPEATS, ANCHOR_REPEATS, TEST_HANDS = 5, 2, 1_000_000
SETTINGS = {"hidden": (128, 128, 128), "batch_size": 32, "learning_rate": 0.001}
NETWORKS = {
    "plain": "plain",
    "kill, lambda form": instil.KILL(form="lambda"),
    "kill, penalty form": instil.KILL(),
}


def deal(hands: int) -> pd.DataFrame:
    decks = np.tile(np.arange(52, dtype=np.int8), (hands, 1))
    suits, ranks = np.divmod(np.random.default_rng(0).permuted(decks, axis=1)[:, :5], 13)
    parts = {"suit": suits + 1, "rank": ranks + 1}
    return pd.DataFrame({f"{k}{n + 1}": each[:, n] for n in range(5) for k, each in parts.items()})


def name_hands(cards: pd.DataFrame) -> np.ndarray:
    """By sorting and counting, so that the rules under test do not label their own test."""
    ranks = np.sort(cards.filter(like="rank"), axis=1)
    kinds = 1 + np.count_nonzero(np.diff(ranks), axis=1)
    most = (ranks[:, :, None] == ranks[:, None]).sum(2).max(1)
    is_flush = np.ptp(cards.filter(like="suit").to_numpy(), axis=1) == 0
    is_royal = (ranks == [1, 10, 11, 12, 13]).all(1)
    is_straight = is_royal | (kinds == 5) & (np.ptp(ranks, axis=1) == 4)
    best_first = {
        "royal_flush": is_royal & is_flush,
        "straight_flush": is_straight & is_flush,
        "four_of_a_kind": most == 4,
        "full_house": kinds == 2,
        "flush": is_flush,
        "straight": is_straight,
        "three_of_a_kind": most == 3,
        "two_pairs": kinds == 3,
        "one_pair": kinds == 4,
    }
    return np.select(list(best_first.values()), list(best_first), "nothing")


def scored(model: Predictor, test: Sample) -> dict[str, float]:
    guesses = model.outputs(test.values).argmax(1)
    recalls = {
        f"recall_{name}": np.mean(guesses[test.labels == label] == label)
        for label, name in enumerate(model.knowledge.classes)
        if label in test.labels
    }
    pair = test.labels, guesses
    return {"accuracy": accuracy(*pair), "macro_f1": macro_f1(*pair), **recalls}


def runs_of(name: str, repeats: int) -> list[dict[str, object]]:
    X, y, theory = instil.load_dataset("poker")
    assert (name_hands(X) == y).all()
    # The authors' networks read the ranks and suits as they are.
    knowledge, sample = theory.bind_rows(X, y, scale=name == "anchor")
    cards = deal(TEST_HANDS)
    test = Sample.of(cards, name_hands(cards), sample.schema, sample.target)
    tables = [sample] * repeats
    if name == "anchor":
        models = fit_each(name, knowledge, tables, 0)
        return [{"method": name, "stop": "own", **scored(model, test)} for model in models]
    runs = []
    for fit in fit_as_towell(NETWORKS[name], knowledge, tables, 0, to_the_end=True, **SETTINGS):
        early = {"stop": "early", "epochs": fit.epochs, **scored(fit.stopped, test)}
        late = {"stop": "100 epochs", "epochs": 100, **scored(fit.last, test)}
        runs += [{"method": name, **each} for each in (early, late)]
    return runs


if __name__ == "__main__":
    runs = run_all(runs_of, [*((name, REPEATS) for name in NETWORKS), ("anchor", ANCHOR_REPEATS)])
    save_table(mean_and_margin(runs, by=["method", "stop"]), "poker")
