"""`instil query`."""

import json
from pathlib import Path
from textwrap import indent
from typing import Annotated

from typer import Argument, Option

from instil.errors import InstilError


def query(
    program: Annotated[Path, Argument(metavar="PROGRAM", help="A file of facts and rules.")],
    goal: Annotated[
        str | None,
        Argument(metavar="[GOAL]", help="Such as 'parent(ann, X)'.  [default: the file's queries]"),
    ] = None,
    proof: Annotated[bool, Option("--proof", help="Show why each answer holds.")] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON: each ground atom, with its probability.")
    ] = False,
    logic: Annotated[
        str,
        Option(help="probability, or the fuzzy godel, lukasiewicz, product, graded or exact."),
    ] = "probability",
    depth: Annotated[
        int | None,
        Option(metavar="N", help="The most nesting in terms like s(s(0)).  [default: 10]"),
    ] = None,
    limit: Annotated[
        int | None,
        Option(metavar="N", help="The most ground rules to build.  [default: 1,000,000]"),
    ] = None,
) -> None:
    """Print the answers of a relational program, with their probabilities."""
    from instil.relational.program import LIMIT, PROBABILITY, Program, fuzzy_logic
    from instil.relational.querying import Asking

    if as_json and proof:
        raise InstilError("--json prints no proofs. Leave out one of --json and --proof.")
    read, most = Program.read(program), LIMIT if limit is None else limit
    asking = Asking(read.source, read.clauses, proof, fuzzy_logic(logic), depth, most)
    answers = asking.atoms(goal) if as_json or goal is None else asking.values(goal)
    if as_json:
        print(json.dumps(dict(zip(answers["atom"], answers["truth"], strict=True)), indent=2))
        return
    is_uncertain = (answers["truth"] < 1).any()
    word = PROBABILITY if logic == PROBABILITY else "truth"
    lines = []
    for answer in answers.to_dict("records"):
        truth, reasons = answer.pop("truth"), answer.pop("proof", None)
        values = ", ".join(f"{name} = {value}" for name, value in answer.items()) or "true"
        shown = answer["atom"] if goal is None else values
        lines.append(shown + f"  ({word} {truth:.4g})" * int(is_uncertain))
        lines += [indent(reasons, "    ")] if reasons else []
    print("\n".join(lines) or "false")
