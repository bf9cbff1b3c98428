"""`instil query`."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

from typer import Argument, Option

from instil.cli.data import LogicName


def query(
    program: Annotated[Path, Argument(metavar="PROGRAM", help="A file of facts and rules.")],
    goal: Annotated[str, Argument(metavar="GOAL", help="Such as 'grandparent(abraham, X)'.")],
    proof: Annotated[bool, Option("--proof", help="Show why each answer holds.")] = False,
    logic: LogicName = "godel",
    depth: Annotated[
        int | None, Option(metavar="N", help="How deep terms such as s(s(0)) nest.  [default: 10]")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="The most ground rules.  [default: 1,000,000]")
    ] = None,
) -> None:
    """Print the answers of a relational program, with their truth where it is not certain."""
    from instil.relational.program import LIMIT, Program

    answers = Program.read(program).query(
        goal, proof=proof, logic=logic, depth=depth, limit=LIMIT if limit is None else limit
    )
    is_uncertain = (answers["truth"] < 1).any()
    lines = []
    for answer in answers.to_dict("records"):
        truth, reasons = answer.pop("truth"), answer.pop("proof", None)
        values = ", ".join(f"{name} = {value}" for name, value in answer.items()) or "true"
        lines.append(values + f"  (truth {truth:.4g})" * int(is_uncertain))
        lines += [indent(reasons, "    ")] if reasons else []
    print("\n".join(lines) or "false")
