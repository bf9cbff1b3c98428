"""One agent teaches another through a rule file alone.

The teacher is a forest that has seen 300 tumours. The pupil is a small network that has seen 12
others, and it never meets the teacher or its rows.
"""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import instil

X, y, _ = instil.load_dataset("wdbc")


def teach(X: pd.DataFrame, y: pd.Series, lesson: Path, seed: int) -> None:
    teacher = RandomForestClassifier(random_state=seed).fit(X, y)
    instil.extract(teacher, X, max_rules=6).save(lesson)


def learn(X: pd.DataFrame, y: pd.Series, lesson: Path | None, seed: int) -> instil.RuleClassifier:
    theory = instil.Theory.read(lesson) if lesson else None
    return instil.RuleClassifier(theory, hidden=[16], random_state=seed).fit(X, y)


rows = []
with tempfile.TemporaryDirectory() as folder:
    lesson = Path(folder, "lesson.pl")
    for seed in range(10):
        X_many, X_rest, y_many, y_rest = train_test_split(
            X, y, train_size=300, stratify=y, random_state=seed
        )
        X_few, X_test, y_few, y_test = train_test_split(
            X_rest, y_rest, train_size=12, stratify=y_rest, random_state=seed
        )
        teach(X_many, y_many, lesson, seed)
        alone, taught = (learn(X_few, y_few, each, seed) for each in (None, lesson))
        rows.append([alone.score(X_test, y_test), taught.score(X_test, y_test)])
    print(f"The last lesson:\n\n{lesson.read_text(encoding='utf-8')}")

accuracies = pd.DataFrame(rows, columns=["without rules", "with rules"]).rename_axis("seed")
print(accuracies.round(3), accuracies.mean().round(3).to_string(), sep="\n\n")
