"""`instil kg`: knowledge graphs."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from instil.cli.data import Device, Seed
from instil.cli.output import OutFile, check_destination, write_rules
from instil.errors import InstilError, listed, notify

if TYPE_CHECKING:
    from instil.graphs.graph import Graph, Triples

kg = typer.Typer(help="Embed a knowledge graph, with or without rules.", no_args_is_help=True)

Folder = Annotated[
    Path,
    Argument(
        metavar="FOLDER",
        help="A folder with train.txt and optionally valid.txt and test.txt, or one file.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that kg fit wrote.")]
SkipRows = Annotated[int | None, Option(metavar="N", help="How many lines to skip first.")]
Columns = Annotated[
    str | None, Option(metavar="H,R,T", help="The columns of the head, relation and tail, from 1.")
]


@kg.command()
def fit(
    folder: Folder,
    out: Annotated[Path, Option(metavar="MODEL", help="The model's file.")],
    model: Annotated[
        str, Option(help="The embedding model: complex, transe, transh or transr.")
    ] = "complex",
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Rules to train with; also AMIE's or AnyBURL's.")
    ] = None,
    dimensions: Annotated[
        int | None, Option(metavar="N", help="The size of each entity's vector.")
    ] = None,
    epochs: Annotated[
        int | None,
        Option(metavar="N", help="Passes over the triples.  [default: chosen for the graph]"),
    ] = None,
    skip_rows: SkipRows = None,
    columns: Columns = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Learn a vector for each entity and relation, and save them."""
    from instil.graphs.graph import files_of

    check_destination(out, rules, *files_of(folder).values(), kind="kg fit")
    graph = _read(folder, skip_rows, columns)

    from instil.graphs.fitting import embed

    options = {"dimensions": dimensions, "epochs": epochs, "device": device, "random_state": seed}
    fitted = embed(graph, model, rules=rules, progress=sys.stderr.isatty(), **options)  # type: ignore[arg-type]
    fitted.save(out)
    print(f"Fitted {fitted}.\nModel: {out.resolve()}")


@kg.command()
def evaluate(
    model: Model,
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="As for fit; or one file of triples to test on.")
    ],
    split: Annotated[str, Option(help="The triples to rank: test, valid or train.")] = "test",
    filter_with: Annotated[
        Path | None, Option(metavar="FOLDER", help="More true triples to leave out of the ranks.")
    ] = None,
    skip_rows: SkipRows = None,
    columns: Columns = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Rank each test triple's head and tail among all entities, leaving other true ones out."""
    from instil.graphs.embedding import GraphEmbedding

    def read(path: Path) -> "Graph | Triples":
        if skip_rows is None and not columns:
            return path
        graph = _read(path, skip_rows, columns)
        return graph if path.expanduser().is_dir() else graph.train

    more = read(filter_with) if filter_with else None
    scores = GraphEmbedding.load(model).evaluate(read(folder), split=split, filter_with=more)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print(
        f"{scores['triples']:,} triples\n{'':6}{'MRR':>8}{'Hits@1':>8}{'Hits@3':>8}{'Hits@10':>9}"
    )
    for side, each in (("head", scores["head"]), ("tail", scores["tail"]), ("both", scores)):
        hits = f"{each['hits_at_1']:8.3f}{each['hits_at_3']:8.3f}{each['hits_at_10']:9.3f}"
        print(f"{side:6}{each['mrr']:8.3f}{hits}")


@kg.command()
def predict(
    model: Model,
    triple: Annotated[
        str, Argument(metavar="TRIPLE", help="'zambia locatedin ?', or '? locatedin africa'.")
    ],
    top: Annotated[int, Option("--top", "-k", metavar="K", help="How many answers to print.")] = 10,
    known: Annotated[bool, Option("--known", help="Also rank what the graph states.")] = False,
) -> None:
    """Write CSV: the likeliest new heads or tails, each with the rule that supports it."""
    from instil.graphs.embedding import GraphEmbedding
    from instil.io.writing import write_csv

    head, relation, tail = (None if name == "?" else name for name in _three_names(triple))
    fitted = GraphEmbedding.load(model)
    answers = fitted.predict(head, relation or "?", tail, top=top, known=known)
    if not known and (stated := fitted.stated(head, relation or "?", tail)):
        notify(f"The graph already states {listed(stated)}. --known ranks those too.")
    write_csv(answers.round(4), sys.stdout)


@kg.command()
def mine(
    folder: Folder,
    out: OutFile = None,
    min_support: Annotated[int, Option(help="The fewest triples that a rule must explain.")] = 3,
    min_confidence: Annotated[
        float, Option(help="The least share of a rule's conclusions that the graph states.")
    ] = 0.1,
    per_relation: Annotated[int, Option(help="The most rules to conclude one relation.")] = 20,
    skip_rows: SkipRows = None,
    columns: Columns = None,
) -> None:
    """Mine rules with one or two conditions from the training triples."""
    from instil.graphs import mining
    from instil.graphs.graph import files_of

    if out:
        check_destination(out, *files_of(folder).values())
    graph = _read(folder, skip_rows, columns)
    rules = mining.mine(
        graph, min_support=min_support, min_confidence=min_confidence, per_relation=per_relation
    )
    if rules.empty:
        notify("No rule has that much support and confidence.")
    text = "".join(f"{rule.rule}  % support {rule.support}\n" for rule in rules.itertuples())
    write_rules(text, out, "kg mine")


def _read(folder: Path, skip_rows: int | None, columns: str | None) -> "Graph":
    from instil.graphs.graph import Graph

    try:
        numbers = [int(each) for each in columns.split(",")] if columns else None
    except ValueError:
        raise InstilError(f"--columns takes numbers, as in 1,3,2, and not {columns!r}.") from None
    return Graph.read(folder, skip_rows=skip_rows, columns=numbers)


def _three_names(triple: str) -> list[str]:
    lexer = shlex.shlex(triple, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes, lexer.escape = True, "", '"', ""
    try:
        names = list(lexer)
    except ValueError:
        names = []
    if len(names) != 3:
        raise InstilError(
            f"{triple!r} is not a head, a relation and a tail. Write 'zambia locatedin ?', with "
            "double quotes around a name that has spaces."
        )
    return names
