"""What users stored with a released version opens whole, and the published methods stay put."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from released.released import HERE, MODELS, outputs, paper_study, study, table

import instil

TABLE_MODELS = sorted(path.stem for path in (HERE / "models").glob("*.json"))
TEST_ROWS = 50


@pytest.mark.parametrize("stem", TABLE_MODELS)
def test_a_model_file_keeps_its_predictions_and_saves_again(stem, tmp_path):
    name = stem.partition("-")[2]
    rows = table()[0][:20] if name in MODELS else pd.read_csv(HERE / "models/rows.csv")
    own = MODELS[name][1] if name in MODELS else {}
    expected = json.loads((HERE / f"models/{stem}.json").read_text())
    model = instil.load(HERE / f"models/{stem}.instil", **own)
    np.testing.assert_allclose(outputs(model, rows), expected, rtol=1e-6, atol=1e-6)
    model.save(tmp_path / "again")
    again = instil.load(tmp_path / "again", **own)
    np.testing.assert_array_equal(outputs(again, rows), outputs(model, rows))


def test_a_graph_model_keeps_its_answers():
    model = instil.load(HERE / "models/format1-graph.instil")
    assert model.predict("002", "in").loc[0, ["tail", "because"]].tolist() == [
        "land2",
        "in('002', county2), in(county2, land2)",
    ]


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_study_folder_opens_whole_and_no_run_is_done_again(tmp_path):
    folder = shutil.copytree(HERE / "study", tmp_path / "study")
    with pytest.warns(instil.InstilNotice, match="has 42 of the 42 runs"):
        study(folder)
    for name in ("runs.csv", "scores.csv", "costs.csv", "curves.csv"):
        now, then = (pd.read_csv(each / name) for each in (folder, HERE / "study"))
        pd.testing.assert_frame_equal(now[then.columns], then)
    before, after = (sorted(each.glob("chunks/*")) for each in (HERE / "study", folder))
    assert [path.name for path in after] == [path.name for path in before]


def test_the_paper_preset_gives_the_released_scores():
    runs, released = paper_study().runs, pd.read_csv(HERE / "paper-runs.csv")
    scores = ["accuracy", "macro_f1"]
    pd.testing.assert_frame_equal(
        runs.drop(columns=scores), released.drop(columns=scores), check_dtype=False
    )
    rows_moved = (runs["accuracy"] - released["accuracy"]).abs() * TEST_ROWS
    # Another processor rounds differently, which now and then tips a row that is on the fence.
    assert (rows_moved < 1e-6).mean() >= 0.95
    assert rows_moved.max() < 2.5
