import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import instil
from instil import Theory
from instil.robustness.costs import cost_table, learning_curves
from instil.robustness.metrics import METRICS
from instil.studies.run import energy

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=[*"abc"])
Y = pd.Series(np.where((X.a > 0) & (X.b > 0), "p", "q"), name="label")
THEORY = Theory.parse("p :- a > 0, b > 0. q :- \\+ p.")


def study(**options):
    usual = {"methods": [], "degrade": [], "repeats": 2, "epochs": 3, "hidden": [4], "jobs": 1}
    return instil.study(X, Y, THEORY, progress=False, metric="accuracy", **usual | options)


def test_sizes_and_footprints_equal_those_worked_out_by_hand():
    result = study(methods=["rules", "kins", "kill", "kbann", "anchor", "logistic"])
    costs = result.costs.set_index("method")
    weights, biases = 3 * 4 + 4 * 2, 4 + 2
    # Two comparisons and one conjunction have two operands each.
    operands, thresholds = 6, 2 * 2
    expected = {
        "plain": (weights + biases, 2 * weights),
        "rules": (0, operands),
        "kill": (weights + biases, 2 * weights),
        # Two truths enter four units, and the conjunction weighs its two literals.
        "kins": (weights + biases + 2 * 4 + thresholds + 2, 2 * (weights + 2 * 4) + operands),
        # One unit reads two tests and three columns, and a second reads the first.
        "kbann": (2 + 3 + 1 + 1 + 1 + thresholds, 2 * (2 + 3 + 1) + operands),
    }
    assert {m: tuple(costs.loc[m, ["parameters", "flops"]]) for m in expected} == expected
    assert costs.loc["kins", ["parameters_saved", "flops_saved"]].tolist() == [-14, -22]
    # Anchor has 128 waves, each with a weight for the three columns, besides its other parts.
    assert costs.loc["anchor", "flops"] > 2 * 128 * 3 + operands
    assert costs.loc["anchor", "parameters"] > 128 * 3
    assert costs.loc["logistic", ["parameters", "flops", "steps"]].isna().all()

    # 80 rows make three batches of 32 an epoch. A row has three cells and a label, of 8 bytes.
    accuracy = result.runs.query("method == 'plain'")["accuracy"].mean()
    assert costs.loc["plain", "steps"] == 9
    assert costs.loc["plain", "data_footprint"] == pytest.approx(9 * 32 * 4 * 8 / accuracy)
    assert (costs[["latency", "latency_in_bulk", "training_seconds"]] > 0).all(axis=None)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.filter, self.memory = nn.Conv1d(1, 2, 2), nn.LSTM(2, 5, batch_first=True)
        self.out = nn.Linear(5, 2)

    def forward(self, x):
        steps = self.filter(x.unsqueeze(1)).mT
        return self.out(self.memory(steps)[1][0].squeeze())


def test_convolutions_and_recurrent_layers_count_too():
    (flops,) = study(network=Recurrent()).costs["flops"]
    # Two filters of two weights at two places; four gates at two steps; the last layer.
    assert flops == 2 * (2 * 2 * 2 + 2 * 4 * 5 * (2 + 5) + 5 * 2)


def test_each_point_of_a_curve_is_what_shorter_training_gives():
    options = {"methods": ["kins"], "batch_size": 10, "learning_rate": 0.03}
    curves = study(epochs=4, **options).curves.query("method == 'kins'").set_index("amount")
    assert curves.index.tolist() == [0, 8, 16, 24, 32]
    for epochs in (1, 2, 4):
        mean = study(epochs=epochs, **options).runs.query("method == 'kins'")["accuracy"].mean()
        assert curves.loc[8 * epochs, "score"] == pytest.approx(mean)
    assert curves["score"].nunique() > 2


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_what_it_takes_to_match(metric):
    def score(value):
        return value if metric == "accuracy" else 1.8 - value

    by_level = {"plain": [0.9, 0.8, 0.7], "fast": [0.95, 0.895, 0.88], "lucky": [0.85, 0.9, 0.9]}
    runs = pd.DataFrame(
        [
            ("drop" if level else "none", level, method, score(value))
            for method, values in by_level.items()
            for level, value in zip([0, 0.5, 0.9], values, strict=True)
        ],
        columns=["degradation", "level", "method", metric],
    )
    by_step = {"plain": [0.5, 0.6, 0.895, 0.9], "fast": [0.9, 0.8, 0.9, 0.9], "lucky": [0.9] * 4}
    measured = {
        method: {
            "bytes_read": 900,
            "curves": {metric: list(zip([0, 8, 16, 24], map(score, values), strict=True))},
        }
        for method, values in by_step.items()
    }
    curves = learning_curves(runs, measured, 1000, METRICS[metric])
    costs = cost_table(runs, measured, curves, METRICS[metric])
    assert costs["rows_to_match"].tolist() == [1000, 500, np.inf]
    assert costs["steps_to_match"].tolist() == [16, 16, 0]
    assert costs["rows_to_match_saved"][1] == 500
    assert costs["data_footprint"][0] == pytest.approx(1000 if metric == "accuracy" else 810)


@pytest.fixture
def counter(tmp_path, monkeypatch):
    """A package near the end of its range, and a core inside it that must not count twice."""
    for zone, name in (("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "core")):
        (tmp_path / zone).mkdir()
        for file, text in {"name": name, "max_energy_range_uj": 10**9}.items():
            (tmp_path / zone / file).write_text(f"{text}\n")
        (tmp_path / zone / "energy_uj").write_text(f"{10**9 - 70_000}\n")
    monkeypatch.setattr(energy, "POWERCAP", tmp_path)

    def use(microjoules):
        for file in tmp_path.glob("*/energy_uj"):
            file.write_text(f"{(int(file.read_text()) + microjoules) % 10**9}\n")

    return use


def test_energy_is_what_the_counter_says(counter):
    class Hungry(nn.Linear):
        def forward(self, x):
            counter(3000 if self.training else 0 if torch.is_grad_enabled() else 2 * len(x))
            return super().forward(x)

    (costs,) = study(network=Hungry(3, 2)).costs.itertuples()
    # Before it trains, the network is tried once on the 80 rows.
    assert costs.joules_per_step == pytest.approx((9 * 3000 + 160) / 9 / 1e6)
    assert costs.joules_per_prediction == pytest.approx(2e-6)


def test_the_counter_may_pass_the_end_of_its_range(counter):
    assert energy.metered(lambda: counter(100_000))[1] == 0.1


def test_no_counter_gives_no_energy_and_the_folder_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(energy, "POWERCAP", tmp_path / "absent")
    options = {"methods": ["kins"], "degrade": {"drop": [0.5]}, "out": tmp_path}
    first = study(**options)
    assert first.costs.filter(like="joules").isna().all(axis=None)
    assert "no energy counter could be read" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    assert set(first.curves.query("against == 'rows'")["amount"]) == {40, 80}
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "costs.csv"), first.costs, check_dtype=False
    )
    with pytest.warns(instil.InstilNotice, match="has 8 of the 8 runs"):
        pd.testing.assert_frame_equal(study(**options).costs, first.costs)
