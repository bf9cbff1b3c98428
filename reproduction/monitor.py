"""How often `check` raises a false alarm, how often it finds a shift, and what costs save."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import instil

RULES = "ill :- glucose > 140.  0.4 :: ill :- age > 60, ward = east.  :- well, glucose > 200."
SIZES = (10, 30, 300, 5000)
SAMPLES = 10


def patients(rows: int, random: np.random.Generator, extra: int) -> tuple[pd.DataFrame, pd.Series]:
    """With a skewed column, missing cells, and a column of many rare categories."""
    X = pd.DataFrame(
        {
            "glucose": random.lognormal(4.76, 0.25, rows).round(),
            "age": random.integers(20, 85, rows),
            "insulin": np.where(random.random(rows) < 0.3, np.nan, random.lognormal(4, 1.5, rows)),
            "ward": random.choice(["east", "west", "north"], rows, p=[0.4, 0.4, 0.2]),
            "town": [f"town {each}" for each in random.zipf(1.3, rows) % 400],
        }
        | {f"x{at}": random.standard_t(3, rows) for at in range(extra)}
    )
    risk = expit((X.glucose - 135) / 18 + (X.age - 50) / 25)
    return X, pd.Series(np.where(random.random(rows) < risk, "ill", "well"), name="outcome")


def generated(rows: int, extra: int, fits: int) -> None:
    found = []
    for seed in range(fits):
        random = np.random.default_rng([seed, rows, extra])
        model = instil.RuleClassifier(RULES, random_state=0).fit(*patients(rows, random, extra))
        for size in SIZES:
            for _ in range(SAMPLES):
                found.append((size, "fresh", model.check(*patients(size, random, extra)).shifted))
            X = patients(size, random, extra)[0]
            unit = str(model.check(X.assign(glucose=X.glucose / 18)))
            gone = str(model.check(X.replace({"ward": {"north": "west"}})))
            found += [
                (size, "unit", "'glucose' has" in unit),
                (size, "gone", "'north' has" in gone),
            ]
    shares = pd.DataFrame(found).groupby([1, 0])[2].mean().unstack()
    print(f"{rows} training rows, {5 + extra} columns, {fits} fits\n{shares}\n", flush=True)


def public(name: str, rows: int, size: int, fits: int) -> None:
    X, y, theory = instil.load_dataset(name)
    kind = instil.RuleRegressor if name == "auto-mpg" else instil.RuleClassifier
    alarms = []
    for seed in range(fits):
        random = np.random.default_rng(seed)
        seen, rest = np.split(random.permutation(len(X)), [rows])
        model = kind(theory, random_state=0).fit(X.iloc[seen], y.iloc[seen])
        for count in (20, size) * 2:
            new = random.choice(rest, count, replace=False)
            alarms.append(model.check(X.iloc[new], y.iloc[new]).shifted)
    print(f"{name}: {sum(alarms)} false alarms in {len(alarms)}", flush=True)


def costs(fits: int = 10) -> None:
    paid = []
    for seed in range(fits):
        random = np.random.default_rng(seed)
        model = instil.RuleClassifier(RULES, random_state=0).fit(*patients(500, random, 0))
        X, y = patients(5000, random, 0)
        answers = (model.set_params(costs=each).predict(X) for each in (None, {"ill": 5}))
        paid.append([np.mean((each != y) * np.where(y == "ill", 5, 1)) for each in answers])
    half, least = np.array(paid).T
    print(f"Cost per row: {half.mean():.3f} at one half, {least.mean():.3f} with costs;", end=" ")
    print(f"lower in {(least < half).sum()} of {fits}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", instil.InstilNotice)
    costs()
    for plan in ((40, 0, 10), (300, 0, 10), (10_000, 0, 3), (200, 300, 2)):
        generated(*plan)
    for table in (("wdbc", 150, 300), ("auto-mpg", 100, 250), ("splice", 300, 2000)):
        public(*table, fits=10)
    public("census", 1000, 10_000, fits=10)
