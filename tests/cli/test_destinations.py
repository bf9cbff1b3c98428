"""A command replaces its own earlier output, and no other file."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

OWN = "table.csv --rules rules.pl --target label"
STUDY = "--rules rules.pl --target label --methods rules --degrade flip=0.2 --repeats 2 --jobs 1"
RELEASED = Path(__file__).parents[1] / "released"
COMMANDS = {
    "fit": f"fit {OWN} --method rules",
    "predict": "predict model table.csv",
    "explain": "predict model table.csv --explain",
    "export": "export model",
    "extract": "extract model table.csv",
    "draft": "extract table.csv --target label",
    "kg fit": "kg fit graph.tsv --epochs 1",
    "kg mine": "kg mine graph.tsv",
}


@pytest.fixture
def run(instil):
    Path("graph.tsv").write_text("".join(f"p{n}\twed\tq{n}\nq{n}\twed\tp{n}\n" for n in range(9)))

    def run(command):
        code, _, errors = instil(*command.split())
        return code, errors

    assert run(f"fit {OWN} --method rules --out model")[0] == 0
    return run


def contents(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if file.name != ".lock"}


def assert_refused(run, command, words):
    before = contents()
    code, errors = run(command)
    assert (code, words in errors) == (2, True), errors
    assert contents() == before


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_command_replaces_only_its_own_output(run, command):
    for text in ("p :- a > 0.5.\n", "prediction\nrain\n", "Row 1: my notes\n", "\n", "\0\xff"):
        Path("mine.txt").write_text(text, encoding="latin-1")
        assert_refused(run, f"{command} --out mine.txt", "delete this one first")
    for out in ("result", "result.csv"):
        Path(out).touch()
        assert [run(f"{command} --out {out}")[0] for _ in range(2)] == [0, 0]
    other = COMMANDS["kg fit" if command.startswith("fit") else "fit"]
    assert_refused(run, f"{other} --out result", "delete this one first")


def test_rules_are_replaced_until_they_are_edited(run):
    draft, file = f"{COMMANDS['draft']} --out draft.pl", Path("draft.pl")
    run(draft)
    first = file.read_text()
    file.write_text(first, newline="\r\n")
    assert run(f"{draft} --max-rules 1")[0] == 0
    assert file.read_text() != first
    for edited in (f"% Mine\n{first}", f"{first}p :- a > 2.\n", first.replace(">", "<")):
        file.write_text(edited)
        assert_refused(run, draft, "not an unedited output of extract")
    file.write_text(first.rpartition("% Checksum")[0], newline="\n")
    assert run(draft)[0] == 0
    assert file.read_text() == first


def test_predictions_with_blank_rows_are_replaced_until_a_column_is_added(run):
    lines = Path("table.csv").read_text().splitlines(keepends=True)
    Path("new.csv").write_text("".join([*lines[:3], "\n", *lines[3:]]))
    Path("number.pl").write_text("a(V) :- V is b.")
    assert run("fit table.csv --target a --rules number.pl --out numbers")[0] == 0
    for model in ("numbers", "model"):
        for options in ("--explain --out a.txt", "--explain --out a.csv", "--out a.csv"):
            assert [run(f"predict {model} new.csv {options}")[0] for _ in range(2)] == [0, 0]
    pd.read_csv("a.csv").assign(checked="yes").to_csv("a.csv", index=False)
    assert_refused(run, "predict model new.csv --out a.csv", "delete this one first")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(run, link):
    run(f"{COMMANDS['draft']} --out draft.pl")
    link("draft.pl", "alias")
    fit = "fit table.csv --target label --rules draft.pl --out alias"
    assert_refused(run, fit, "would replace an input")


def test_a_released_model_is_replaced(run):
    shutil.copy(RELEASED / "models/format1-graph.instil", "old")
    assert run(f"{COMMANDS['kg fit']} --out old")[0] == 0


@pytest.mark.parametrize("overwrite", ["", "--overwrite"])
@pytest.mark.parametrize("name", ["runs.csv", "scores.csv", "costs.csv", "curves.csv"])
def test_a_study_spares_data_that_has_the_name_of_a_result(run, name, overwrite):
    shutil.copy("table.csv", name)
    assert_refused(run, f"study {name} {STUDY} --out . {overwrite}", f"holds {name!r}")


def test_a_study_may_share_a_folder_with_its_data_and_other_files(run):
    for name in ("figures/mine.svg", "figures/my-metric.svg", "chunks/chunk-1.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("mine")
    mine = contents()
    for more in ("", "", "--seed 1 --overwrite"):
        assert run(f"study table.csv {STUDY} --out . {more}")[0] == 0
    assert mine.items() <= contents().items()
    Path("gains.tex").write_text("% edited")
    assert_refused(run, f"study table.csv {STUDY} --out . --overwrite", "holds 'gains.tex'")


def test_score_spares_a_studys_chunks_and_its_own_input(run):
    shutil.copytree(RELEASED / "study", "old")
    chunks, runs = contents("old/chunks"), pd.read_csv("old/runs.csv").assign(note="mine")
    Path("own").mkdir()
    runs.to_csv("own/runs.csv", index=False)
    assert_refused(run, "score own/runs.csv --out old --overwrite", "whose runs would be lost")
    assert run("score old/runs.csv --out old --overwrite")[0] == 0
    assert contents("old/chunks") == chunks
    source = contents("own")
    for more in ("", "--overwrite"):
        assert run(f"score own/runs.csv --out own {more}")[0] == 0
    assert source.items() <= contents("own").items()
    assert_refused(run, "score old/runs.csv --out own --overwrite", "holds 'runs.csv'")
