"""The code in the README and the docs runs as it is written."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import instil
from instil import Program, Theory
from instil.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert "instil" in names


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_commands_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for step in "".join(blocks(page, "console")).split("$ instil ")[1:]:
        command, _, shown = step.partition("\n")
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert (result.exit_code, shown in result.stdout) == (0, True), command


def test_the_readmes_example_is_five_lines_and_uses_the_rules_that_it_shows():
    (example,), (rules,) = (blocks(PAGES[0], language) for language in ("python", "prolog"))
    assert len(list(filter(None, example.splitlines()))) == 5
    assert Theory.parse(rules).clauses == Theory.read(ROOT / "examples/rules.pl").clauses


def rules_about(entities):
    pages = [page for page in PAGES if (page.stem in ("programs", "graphs")) == entities]
    return [block for page in pages for block in blocks(page, "prolog")]


@pytest.mark.parametrize("rules", rules_about(entities=True))
def test_programs_compile_and_derive(rules):
    assert Program.parse(rules).compile()().any()


@pytest.mark.parametrize("rules", rules_about(entities=False))
def test_rules_compile_and_fire(rules):
    X = pd.DataFrame(
        {
            "age": [70, 30, 16],
            "bmi": [35, 22, 20],
            "smoker": [True, False, False],
            "job": ["miner", "clerk", "Fire-fighter"],
        }
    )
    knowledge = Theory.parse(rules).bind(X, ["refer", "approve", "refer"])
    assert knowledge.truth(X)["refer"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(path, anchor):
        file = page.parent / path if path else page
        if not (anchor and file.exists()):
            return file.exists()
        headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8").lower(), re.M)
        return anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_the_reference_has_every_name_and_option():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in instil.__all__ if f"`{name}`" not in text] == []
    shared, _, table = text.partition("| Command |")
    commands = dict(get_command(app).commands)
    commands |= {f"kg {name}": each for name, each in commands.pop("kg").commands.items()}
    for name, command in commands.items():
        rows = "".join(re.findall(rf"^\| `{name}\b.*", table, re.M))
        rows += shared if "Table" in rows else ""
        options = {o for p in command.params for o in p.opts if o.startswith("--")}
        assert rows and options <= set(re.findall(r"--[a-z-]+", rows)), name


def test_the_tutorial_shows_the_rules_that_it_runs():
    (shown,) = blocks(ROOT / "docs/tutorial.md", "text")
    assert Theory.parse(shown).program == Theory.read(ROOT / "examples/stroke.pl").program
