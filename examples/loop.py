"""Train, extract, correct one rule, and inject again.

The past decisions of a made-up lender refused everyone over 60, which its policy does not ask for.
A model learns the habit, and the extracted rules show it. With that one test deleted, they carry
the rest of what the model knew into a new one, which has only 40 fair decisions to learn from.
"""

import re

import numpy as np
import pandas as pd

import instil

random = np.random.default_rng(0)


def applicants(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows, and the decisions that the policy asks for."""
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "income": random.integers(10, 100, count),
            "debt": random.integers(0, 60, count),
        }
    )
    return X, np.where((X.income > 30) & (X.debt <= 40), "approve", "refuse")


X, fair = applicants(2000)
past = np.where(X.age > 60, "refuse", fair)
X_test, y_test = applicants(2000)

model = instil.RuleClassifier(method="plain", random_state=0).fit(X, past)
found = instil.extract(model, X, max_rules=2)
print(found)

# What a person would do in an editor: delete the test of age.
corrected = instil.Theory.parse(re.sub(r"age =< \d+, ", "", str(found)))
print(corrected, end="\n\n")

draws = [applicants(40) for _ in range(10)]
theories = {"no rules": None, "extracted rules": found, "corrected rules": corrected}
accuracies = {"old model": model.score(X_test, y_test)}
for name, theory in theories.items():
    new_model = instil.RuleClassifier(theory, random_state=0)
    accuracies[name] = np.mean([new_model.fit(*draw).score(X_test, y_test) for draw in draws])
print("Share of decisions that follow the policy:", pd.Series(accuracies).to_string(), sep="\n")
