"""PSyKI's microseconds per Adam step, on one thread, with the shapes of `trainer.py`.

It runs in an environment of its own (see docs/benchmarks.md), and reads PSyKI's rule files from
`theories/` in the folder that INSTIL_DATA names. The rows are random, which changes no timing.
"""

import os
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf
from psyki.logic import Theory
from psyki.ski import Injector

STEPS, BATCH = 300, 32
DATA = {
    "bcw": ("breast-cancer.pl", 9, (16, 8), ["0.0", "1.0"]),
    "splice": ("splice-junction.pl", 240, (64, 32), ["ei", "ie", "n"]),
    "census": ("census-income.pl", 88, (32, 16), ["0.0", "1.0"]),
}


def network(inputs: int, hidden: tuple, outputs: int) -> tf.keras.Model:
    x = first = tf.keras.Input((inputs,))
    for units in hidden:
        x = tf.keras.layers.Dense(units, activation="relu")(x)
    return tf.keras.Model(first, tf.keras.layers.Dense(outputs, activation="softmax")(x))


def micros(model: tf.keras.Model, x: np.ndarray, y: np.ndarray) -> float:
    model.compile("adam", "categorical_crossentropy")
    model.fit(x[:BATCH], y[:BATCH], BATCH, verbose=0)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        model.fit(x, y, BATCH, verbose=0)
        times.append(time.perf_counter() - start)
    return min(times) / STEPS * 1e6


if __name__ == "__main__":
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    random = np.random.default_rng(0)
    for name, (file, width, hidden, classes) in DATA.items():
        path = Path(os.environ["INSTIL_DATA"], "theories", file)
        columns = list(dict.fromkeys(re.findall(r"\b[A-Z]\w*", path.read_text())))
        columns += [f"Unused{n}" for n in range(width - len(columns))]
        x = random.integers(2, size=(STEPS * BATCH, len(columns))).astype("float32")
        y = random.integers(len(classes), size=len(x))
        table = pd.DataFrame(x, columns=columns).assign(label=y)
        for method in ("plain", "kins", "kill", "kbann"):
            model = network(len(columns), hidden, len(classes))
            if method != "plain":
                theory = Theory(str(path), table, {label: n for n, label in enumerate(classes)})
                if method != "kill":
                    theory.set_all_formulae_trainable()
                model = getattr(Injector, method)(model).inject(theory)
            cost = micros(model, x, np.eye(len(classes), dtype="float32")[y])
            print(f"{name} ({len(columns)} inputs) {method}: {cost:.0f}", flush=True)
