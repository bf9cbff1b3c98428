"""A method is compared with its own twin, and never with another version of itself."""

import shutil

import numpy as np
import pandas as pd
import pytest
from released.released import HERE, study as released_study
from support import TWO_BOXES, two_boxes

import instil
from instil.methods.catalogue import as_method
from instil.studies.store.fingerprints import fingerprint

pytestmark = pytest.mark.usefixtures("blank_figures")

X, Y = two_boxes(150)
QUICK = {"degrade": {"drop": [0.5]}, "jobs": 1, "progress": False, "leave_out": 0}


def test_a_better_model_is_not_credited_to_rules_that_say_nothing():
    methods = {"plain": "rules", "anchor": "anchor"}
    theory = instil.Theory.parse("p :- j > 0.")
    result = instil.study(X, Y, theory, methods=methods, repeats=6, **QUICK)
    scores = result.scores.set_index("method")
    assert scores["baseline"].tolist() == ["plain", "anchor-no-rules", "plain"]
    means = scores["mean"]
    assert scores.loc["anchor", "difference"] == pytest.approx(
        means["anchor"] - means["anchor-no-rules"]
    )
    robustness = scores["robustness"]
    assert scores.loc["anchor", "gain"] == pytest.approx(
        robustness["anchor"] / robustness["anchor-no-rules"]
    )
    assert means["anchor"] > means["plain"] + 0.15
    assert "too thin to say whether the rules help Anchor." in result.verdict


def test_rules_that_help_are_said_to(tmp_path):
    methods = {"plain": "rules", "mine": "anchor-denoising"}
    result = instil.study(
        X, Y, instil.Theory.parse(TWO_BOXES), methods=methods, repeats=12, **QUICK
    )
    assert "The rules help mine when training rows are few." in result.verdict
    assert "denoise=True, use_rules=False" in result.settings["methods"]["mine-no-rules"]
    assert "The same model as mine, without the rules." in result.save(tmp_path).read_text()


def runs_in(folder, method):
    return pd.read_csv(folder / "runs.csv").query("method == @method and repeat < 2")


def test_adding_repeats_to_a_released_folder_reruns_only_the_method_that_changed(tmp_path):
    folder = shutil.copytree(HERE / "study", tmp_path / "study")
    with pytest.warns(
        instil.InstilNotice, match="'anchor' are incomplete and from another version of it, so"
    ):
        grown = released_study(folder, repeats=3, leave_out=0).runs
    scores = [runs_in(each, "kins")["accuracy"].tolist() for each in (folder, HERE / "study")]
    assert scores[0] == scores[1]
    old, new = (runs_in(each, "anchor")["accuracy"].to_numpy() for each in (HERE / "study", folder))
    assert not np.array_equal(old, new)
    assert "anchor-no-rules" in set(grown["method"])
    assert {path.name for path in (HERE / "study").glob("chunks/*")} < {
        path.name for path in folder.glob("chunks/*")
    }
    # From now on the folder gives the new version, even where the old one's runs would suffice.
    released_study(folder, leave_out=0)
    np.testing.assert_array_equal(runs_in(folder, "anchor")["accuracy"], new)


def test_a_released_folder_says_that_its_anchor_is_the_earlier_one(tmp_path):
    folder = shutil.copytree(HERE / "study", tmp_path / "study")
    for _ in range(2):
        with pytest.warns(instil.InstilNotice, match="To run this version, choose another folder"):
            assert "anchor-no-rules" not in set(released_study(folder).runs["method"])


def test_the_paper_preset_cannot_go_on_from_a_default_study(tmp_path):
    options = {
        "methods": {"plain": "rules"},
        "repeats": 1,
        "split": "fixed",
        "out": tmp_path,
        **QUICK,
    }
    instil.study(X, Y, instil.Theory.parse(TWO_BOXES), **options)
    with pytest.raises(instil.InstilError, match="handling of outliers and copied rows"):
        instil.study(X, Y, instil.Theory.parse(TWO_BOXES), preset="paper", **options)


def test_an_estimator_as_a_method_keeps_its_released_fingerprint_but_not_its_version():
    method = as_method(instil.RuleClassifier(TWO_BOXES))
    assert fingerprint(method) == "ff4bac76941eae9e71b1679eab5e0977"
    assert (method.version, as_method("logistic").version) == (2, 1)
    assert instil.Concepts(instil.Anchor(), "layer").version == instil.Anchor.version
