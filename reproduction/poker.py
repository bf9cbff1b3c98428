"""The poker case study of KILL: train on the 25,010 public hands, and test on a million dealt."""

import numpy as np
import pandas as pd
from common import fit_each, mean_and_margin, save_table
from joblib import Parallel, delayed

import instil
from instil.data.sample import Sample
from instil.robustness.metrics import accuracy, macro_f1

REPEATS, TEST_HANDS = 10, 1_000_000
FIXED = {"epochs": 100, "batch_size": 32, "learning_rate": 0.001}
METHODS = {
    "plain": ("plain", FIXED),
    "kill, lambda form": (instil.KILL(form="lambda"), FIXED),
    "kill, penalty form": (instil.KILL(), FIXED),
    "anchor": ("anchor", {}),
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


def runs_of(name: str) -> list[dict[str, object]]:
    X, y, theory = instil.load_dataset("poker")
    assert (name_hands(X) == y).all()
    knowledge, sample = theory.bind_rows(X, y)
    cards = deal(TEST_HANDS)
    test = Sample.of(cards, name_hands(cards), sample.schema, sample.target)
    method, settings = METHODS[name]
    models = fit_each(method, knowledge, [sample] * REPEATS, 0, hidden=(128, 128), **settings)
    pairs = ((test.labels, model.outputs(test.values).argmax(1)) for model in models)
    return [{"method": name, "accuracy": accuracy(*p), "macro_f1": macro_f1(*p)} for p in pairs]


if __name__ == "__main__":
    runs = [run for each in Parallel(-1)(map(delayed(runs_of), METHODS)) for run in each]
    save_table(mean_and_margin(pd.DataFrame(runs), by="method"), "poker")
