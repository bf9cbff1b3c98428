"""Each built-in table, with its target among its columns."""

import pandas as pd

from instil.datasets.files import fetch


def wdbc() -> pd.DataFrame:
    return _from_scikit_learn("breast_cancer", "diagnosis")


def iris() -> pd.DataFrame:
    table = _from_scikit_learn("iris", "species")
    return table.rename(columns=lambda name: name.removesuffix("_(cm)"))


def _from_scikit_learn(name: str, target: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    columns = [column.replace(" ", "_") for column in bunch.feature_names]
    table = pd.DataFrame(bunch.data, columns=columns)
    return table.assign(**{target: bunch.target_names[bunch.target]})


def bcw() -> pd.DataFrame:
    columns = (
        "id clump_thickness uniformity_cell_size uniformity_cell_shape marginal_adhesion "
        "single_epithelial_cell_size bare_nuclei bland_chromatin normal_nucleoli mitoses diagnosis"
    )
    table = _read("bcw/breast-cancer-wisconsin.data", columns, na_values="?")
    table = table.drop(columns="id").fillna(0).astype(int)
    return table.assign(diagnosis=table["diagnosis"].map({2: "benign", 4: "malignant"}))


def splice() -> pd.DataFrame:
    return _read("splice/splice.data", "junction name dna")[["dna", "junction"]]


def census() -> pd.DataFrame:
    columns = (
        "age workclass fnlwgt education education_numeric marital_status occupation relationship "
        "race sex capital_gain capital_loss hours_per_week native_country income"
    )
    parts = [_read(f"census/adult.{part}", columns, comment="|") for part in ("data", "test")]
    table = pd.concat(parts, ignore_index=True).drop(columns=["fnlwgt", "education", "race"])
    return table.replace("?", "unknown").assign(
        capital_gain=table["capital_gain"] > 0,
        capital_loss=table["capital_loss"] > 0,
        income=table["income"].str.removesuffix("."),
    )


def promoters() -> pd.DataFrame:
    table = _read("promoters/promoters.data", "region name dna")
    region = table["region"].map({"+": "promoter", "-": "other"})
    return pd.DataFrame({"dna": table["dna"].str.strip(), "region": region})


def poker() -> pd.DataFrame:
    cards = " ".join(f"suit{card} rank{card}" for card in range(1, 6))
    table = _read("poker/poker-hand-training-true.data", f"{cards} hand")
    hands = (
        "nothing one_pair two_pairs three_of_a_kind straight flush full_house four_of_a_kind "
        "straight_flush royal_flush"
    )
    return table.assign(hand=pd.Categorical.from_codes(table["hand"], hands.split()))


def auto_mpg() -> pd.DataFrame:
    columns = "mpg cylinders displacement horsepower weight acceleration model_year origin name"
    table = _read("auto-mpg/auto-mpg.data", columns, sep=r"\s+", na_values="?")
    origin = table["origin"].map({1: "USA", 2: "Europe", 3: "Japan"})
    return table.drop(columns="name").assign(origin=origin)


def _read(name: str, columns: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(fetch(name), names=columns.split(), skipinitialspace=True, **options)
