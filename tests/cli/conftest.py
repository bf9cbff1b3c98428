import sys

import pytest
from support import TWO_BOXES, two_boxes

from instil.cli.main import main


@pytest.fixture
def instil(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with a table and its rules."""
    monkeypatch.chdir(tmp_path)
    X, y = two_boxes(90)
    X.insert(3, "label", y)
    X.assign(colour=["red", "blue", "=1+1"] * 30).to_csv("table.csv", index=False)
    (tmp_path / "rules.pl").write_text(TWO_BOXES)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["instil", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run
