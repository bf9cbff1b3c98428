from pathlib import Path

import pandas as pd


def test_a_test_file_groups_and_times(instil):
    table = pd.read_csv("table.csv").assign(who=[f"p{n // 2}" for n in range(90)])
    # Only the training file shows that the day comes first.
    table["day"] = [
        f"{n % 28 + 1}/01/2020" if n < 60 else f"1/0{n % 8 + 2}/2020" for n in range(90)
    ]
    table[:60].to_csv("early.csv", index=False)
    table[60:].to_csv("late.csv", index=False)
    given = "early.csv --rules rules.pl --target label --group who --time day"
    quick = "--methods rules --degrade none --repeats 2 --jobs 1 --out first --metric log_loss"
    code, out, err = instil("study", *f"{given} {quick} --test late.csv".split())
    assert code == 0, err
    assert "the rule set on its own has the best average log loss" in " ".join(out.split())
    code, out, _ = instil(
        "score", "first/runs.csv", "--metric", "brier", "--out", "second", "--pdf"
    )
    assert "the rule set on its own has the best average Brier score" in " ".join(out.split())
    assert Path("second/figures/structure.pdf").is_file()
    assert instil("fit", *given.split(), "--out", "model")[0] == 0
    table.drop(columns="who").to_csv("new.csv", index=False)
    assert instil("predict", "model", "new.csv")[0] == 0
