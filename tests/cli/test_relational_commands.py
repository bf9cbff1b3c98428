import io
import json
from pathlib import Path

import pandas as pd

FAMILY = Path(__file__).parents[2] / "examples/family.pl"


def test_query_prints_answers_truths_and_proofs(instil):
    assert instil("query", FAMILY, "grandparent(sarah, X)") == (0, "X = esau\nX = jacob\n", "")
    assert instil("query", FAMILY, "parent(esau, isaac)")[:2] == (0, "false\n")
    assert instil("query", FAMILY, "grandparent(hagar, X)", "--proof")[1].splitlines() == [
        "X = kedar  (probability 0.7)",
        "    0.7 :: grandparent(hagar, kedar)  % line 11",
        "      parent(hagar, ishmael)  % line 3",
        "      0.7 :: parent(ishmael, kedar)  % line 9",
    ]


def test_query_answers_a_files_own_queries(instil, tmp_path):
    (file := tmp_path / "coins.pl").write_text(
        "0.5::up(a). 0.2::up(b). query(up(a)). query(up(c))."
    )
    assert instil("query", file)[1] == "up(a)  (probability 0.5)\nup(c)  (probability 0)\n"
    assert instil("query", file, "up(b)", "--logic", "godel")[1] == "true  (truth 0.2)\n"
    assert json.loads(instil("query", file, "up(_)", "--json")[1]) == {"up(a)": 0.5, "up(b)": 0.2}
    assert instil("query", file, "--json", "--proof")[0] == 2


def test_mine_fit_evaluate_and_predict(instil, tmp_path):
    lines = [f"=p{n}\twed\tq {n}\nq {n}\twed\t=p{n}\n" for n in range(20)]
    (tmp_path / "graph").mkdir()
    (tmp_path / "graph/train.txt").write_text("".join(lines) + "=new\twed\tq new\n")
    (tmp_path / "graph/test.txt").write_text("q new\twed\t=new\n")
    assert instil("kg", "mine", "graph", "--out", "mined.pl")[0] == 0
    assert Path("mined.pl").read_text() == (
        "0.976 :: wed(X, Y) :- wed(Y, X).  % support 40\n"
        "% Checksum 3935ae969334: once this file is edited, instil kg mine will not replace it.\n"
    )
    assert instil("kg", "fit", "graph", "--rules", "mined.pl", "--out", "model")[0] == 0
    scores = json.loads(instil("kg", "evaluate", "model", "graph", "--json")[1])
    for part in (scores, scores["head"], scores["tail"]):
        assert [part[name] for name in ("mrr", "hits_at_1", "hits_at_10")] == [1, 1, 1]
    best = pd.read_csv(io.StringIO(instil("kg", "predict", "model", '"q new" wed ?')[1])).iloc[0]
    assert (best["tail"], best["because"]) == ("'=new", "wed('=new', 'q new')")

    for arguments, words in [
        (["kg", "predict", "model", "q new wed ?"], "double quotes"),
        (["kg", "predict", "model", "? wed ?"], "either the head or the tail"),
        (["kg", "evaluate", "model", "graph", "--split", "valid"], "no valid triples"),
        (["kg", "fit", "graph", "--out", "graph/train.txt"], "would replace an input"),
        (["kg", "fit", "graph", "--out", "other", "--model", "transf"], "Did you mean"),
        (["predict", "model", "table.csv"], "model of a graph"),
    ]:
        code, _, errors = instil(*arguments)
        assert (code, words in errors) == (2, True), errors


def test_the_graph_commands_take_the_readers_options(instil):
    for name, lines in {"train": "a,b,near\nb,c,near\n", "test": "a,c,near\n"}.items():
        Path(f"{name}.csv").write_text("Report\n" + lines)
    options = "--skip-rows", "1", "--columns", "1,3,2"
    assert instil("kg", "fit", "train.csv", "--out", "model", "--epochs", "1", *options)[0] == 0
    asked = "kg", "evaluate", "model", "test.csv", "--filter-with", "train.csv", "--json"
    assert json.loads(instil(*asked, *options)[1])["triples"] == 1
