"""Rules in a convolutional network of your own, on scikit-learn's handwritten digits.

The network reads the pixels. The rules read either side columns that describe each image, or
concepts that one of the network's own layers predicts. Only 60 images are for training.
"""

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

import instil

PIXELS = [f"pixel{number}" for number in range(64)]
RULES = """
class(8) :- high_loop, low_loop, \\+ hollow.
class(9) :- high_loop, \\+ low_loop.
class(6) :- low_loop, \\+ high_loop.
class(0) :- hollow.
"""
SHAPES = ["high_loop", "low_loop", "hollow"]


class Reader(nn.Module):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Unflatten(1, (1, 8, 8)), nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten()
        )
        self.shapes = nn.Linear(288, len(SHAPES))
        self.out = nn.Linear(288, classes)

    def forward(self, x: Tensor) -> Tensor:
        features = self.features(x)
        self.shapes(features)  # Only the rules read this layer.
        return self.out(features)


def shapes_in(image: np.ndarray) -> list[bool]:
    """Where the ink encloses blank paper."""
    ink = image > 0.4
    enclosed = (ndimage.binary_fill_holes(ink) & ~ink).any(axis=1)
    return [enclosed[:3].any(), enclosed[5:].any(), enclosed[3:5].all()]


def compare(repeats: int) -> pd.Series:
    digits = load_digits()
    images = digits.images / 16
    table = pd.DataFrame(images.reshape(-1, 64), columns=PIXELS)
    table[SHAPES] = [shapes_in(image) for image in images]
    kins = instil.KINS(at="out")
    setups = {
        "plain": {"method": "plain"},
        "side columns": {"method": "anchor"},
        # Here the table's shapes only teach the layer, in training. Predictions ignore them.
        "concepts": {"method": instil.Concepts(kins, layer="shapes"), "concepts": SHAPES},
    }
    common = {
        "network": Reader,
        "inputs": PIXELS,
        "scale": False,
        "epochs": 80,
        "learning_rate": 0.02,
    }
    scores = []
    for seed in range(repeats):
        X, X_test, y, y_test = train_test_split(
            table, digits.target, train_size=60, stratify=digits.target, random_state=seed
        )
        models = {
            name: instil.RuleClassifier(RULES, random_state=seed, **common, **setup).fit(X, y)
            for name, setup in setups.items()
        }
        scores.append({name: model.score(X_test, y_test) for name, model in models.items()})
    return pd.DataFrame(scores).mean()


if __name__ == "__main__":
    print("Mean test accuracy over five draws of the training images:")
    print(compare(repeats=5).round(3).to_string())
