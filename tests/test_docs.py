"""The code in the README and the docs runs as it is written."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from instil import Program, Theory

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
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
