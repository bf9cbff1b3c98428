"""Figures for the public theories that were worked out without Instil."""

import re

import numpy as np
import pandas as pd
import pytest

from instil import InstilError, Theory, load_dataset
from instil.data.sequences import IUPAC, positions
from instil.datasets import files
from instil.robustness.degradations import DEGRADATIONS
from instil.robustness.magnitude import Magnitude


def dead(check):
    return int((check.rules["label"].notna() & (check.rules["fires"] == 0)).sum())


def nonzero(fired):
    return {label: rows for label, rows in fired.items() if rows}


@pytest.mark.parametrize(
    ("name", "counts", "inputs"),
    [
        ("bcw", {"benign": 458, "malignant": 241}, 9),
        ("splice", {"EI": 767, "IE": 768, "N": 1655}, 240),
        ("census", {"<=50K": 37155, ">50K": 11687}, 88),
    ],
)
def test_tables(public_data, name, counts, inputs):
    X, y, theory = load_dataset(name)
    assert y.value_counts().to_dict() == counts
    assert theory.bind(X, y).encoder.width == inputs


def test_towells_splice_rules(public_data):
    X, y, theory = load_dataset("splice")
    clear = X["dna"].str.fullmatch("[ACGT]+")
    check = theory.check(X[clear], y[clear])
    assert check.rows == 3175
    assert nonzero(check.fired["EI"]) == {"EI": 31}
    assert check.fired["IE"] == {"IE": 302, "EI": 24, "N": 3}
    assert sum(check.fired["N"].values()) == 3175 - 31 - 329
    assert check.uncovered == check.conflicts == 0


def test_psykis_splice_rules(public_data):
    X, y, _ = load_dataset("splice")
    indicators = {
        f"X{position}{base.lower()}".replace("-", "_"): [base in IUPAC[dna[place]] for dna in X.dna]
        for place, position in enumerate(positions(-30, 60))
        for base in "ACGT"
    }
    theory = Theory.read(public_data / "theories/splice-junction.pl")
    fired = theory.check(pd.DataFrame(indicators, dtype=int), y).fired
    assert nonzero(fired["EI"]) == {"EI": 31}
    assert fired["IE"] == {"IE": 295, "EI": 25, "N": 3}


def psyki_checks(public_data, name, file, positive):
    """As written, with each < read as =<, and the built-in theory, which must equal the second."""
    X, y, built_in = load_dataset(name)
    text = (public_data / "theories" / file).read_text()
    written, repaired = (Theory.parse(t, ordered=True) for t in (text, re.sub(" < ", " =< ", text)))
    coded = (y == positive).astype(int)
    assert np.array_equal(repaired.bind(X, coded).truth(X), built_in.bind(X, y).truth(X))
    return written.check(X, coded), repaired.check(X, coded), built_in.check(X, y)


def test_bcw_rules(public_data):
    written, *repaired = psyki_checks(public_data, "bcw", "breast-cancer.pl", "malignant")
    assert (dead(written), written.correct, written.uncovered) == (7, 625, 2)
    assert [(dead(check), check.correct) for check in repaired] == [(0, 662)] * 2


def test_census_rules(public_data):
    written, *repaired = psyki_checks(public_data, "census", "census-income.pl", ">50K")
    assert (dead(written), written.uncovered) == (11, 15461)
    assert [(dead(check), check.correct) for check in repaired] == [(0, 40823)] * 2


def test_psykis_poker_rules(public_data):
    hands = [
        "nothing",
        "pair",
        "two",
        "three",
        "straight",
        "flush",
        "full",
        "four",
        "straight_flush",
        "royal_flush",
    ]
    columns = [f"{kind}{card}" for card in range(1, 6) for kind in "SR"]
    X = pd.read_csv(public_data / "poker/poker-hand-training-true.data", names=[*columns, "hand"])
    y = X.pop("hand").map(dict(enumerate(hands)))
    truth = Theory.read(public_data / "theories/poker.pl").bind(X, y, classes=hands).truth(X)
    assert (truth.sum(axis=1) > 1).sum() == 1771
    assert truth.iloc[:, ::-1].idxmax(axis=1).equals(y)


def test_psykis_small_files(public_data):
    X, y, _ = load_dataset("iris")
    truth = Theory.read(public_data / "theories/iris.pl").bind(X, y).truth(X)
    assert truth["virginica"].tolist() == (~X.petal_width.between(0.664341, 1.651423)).tolist()
    X = pd.DataFrame({"x": [1, 5, 3], "y": [2, 4, 3], "z": [9, 9, 9]})
    truth = Theory.read(public_data / "theories/simple.pl").bind(X, ["no", "yes", "no"]).truth(X)
    assert truth.to_dict("list") == {"no": [1, 0, 1], "yes": [0, 1, 1]}


def test_the_demos_thresholds_come_from_where_it_says():
    X, y, theory = load_dataset("wdbc")
    midpoints = X.groupby(y).median().mean()
    for clause in theory.clauses[:3]:
        column, threshold = clause.body.parts
        assert threshold.value == float(f"{midpoints[column.text]:.2g}")


@pytest.mark.parametrize("name", ["bcw", "splice", "census"])
def test_magnitude_is_zero_then_finite_and_growing(public_data, name):
    X, y, theory = load_dataset(name)
    _, sample = theory.bind_rows(X, y)
    magnitude = Magnitude(sample)
    assert magnitude(sample) == pytest.approx(0, abs=1e-9)
    levels = {"drop": (0.25, 0.75, 0.95), "noise": (0.25, 0.5, 1), "flip": (0.1, 0.4, 0.9)}
    for kind, its_levels in levels.items():
        degrade = DEGRADATIONS[kind].degrade
        sizes = [magnitude(degrade(sample, each, np.random.default_rng(0))) for each in its_levels]
        assert 0 < sizes[0] < sizes[1] < sizes[2] < np.inf


def test_a_download_is_checked_then_cached(tmp_path, monkeypatch):
    import pooch

    served = [b"tampered", b"hello"]
    checksum = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
    monkeypatch.delenv("INSTIL_DATA", raising=False)
    monkeypatch.setitem(files._FILES, "toy/toy.data", ("toy", checksum))
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.setattr(
        pooch.HTTPDownloader,
        "__call__",
        lambda _, url, file, *rest: files.Path(file).write_bytes(served.pop(0)),
    )
    with pytest.raises(InstilError, match=r"checksum is wrong.*INSTIL_DATA"):
        files.fetch("toy/toy.data")
    assert [files.fetch("toy/toy.data").read_bytes() for _ in range(2)] == [b"hello"] * 2


def test_the_built_in_poker_rules_are_exact(public_data):
    X, y, theory = load_dataset("poker")
    check = theory.check(X, y)
    assert (check.rows, check.correct, check.conflicts) == (25010, 25010, 0)


def test_the_promoter_theory_matches_no_row(public_data):
    X, y, theory = load_dataset("promoters")
    assert y.value_counts().tolist() == [53, 53]
    assert theory.check(X, y).uncovered == 106


def test_the_built_in_promoter_rules_test_the_published_positions(public_data):
    X, y, theory = load_dataset("promoters")
    text = re.sub("%.*", "", (public_data / "promoters/promoters.theory").read_text())
    bodies = [re.findall(r"p(-\d+)[= ]([acgt])", clause) for clause in text.split(".")]
    published = [
        sum(all(dna[int(place) + 50] == base for place, base in body) for dna in X.dna)
        for body in bodies
        if body
    ]
    assert theory.check(X, y).rules["fires"].tolist()[2:] == published


def test_towells_notation(public_data, tmp_path):
    stops = ("TAA", "TAG", "TGA")
    lines = [f"EI-stop ::- @{at} '{stop}'." for at in (-3, -4, -5) for stop in stops]
    lines += [f"IE-stop ::- @{at} `{stop}'." for at in (1, 2, 3) for stop in stops]
    lines += [
        "pyramidine-rich :- 6 of (@-15 'YYYYYYYYYY').",
        "EI :- @-3 'MAGGTRAGT', not(EI-stop).",
        "IE :- pyramidine-rich, @-3 'YAGG', not(IE-stop).",
    ]
    (tmp_path / "splice.theory").write_text("\r\n".join(lines))
    X, y, built_in = load_dataset("splice")
    truths = (
        each.bind(X, y).truth(X) for each in (Theory.read(tmp_path / "splice.theory"), built_in)
    )
    pd.testing.assert_frame_equal(*(truth[["EI", "IE"]] for truth in truths))
    with pytest.raises(InstilError, match="57 letters, and so no middle"):
        Theory.parse("promoter :- @1 'A'.", dialect="towell").bind(*load_dataset("promoters")[:2])
