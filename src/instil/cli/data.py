"""The DATA argument, and the options that go with it."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from instil.errors import InstilError, listed, suggest

if TYPE_CHECKING:
    import pandas as pd

    from instil.datasets.catalogue import BuiltIn
    from instil.knowledge.theory import Theory

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table's file, or a built-in name: wdbc, iris, bcw, splice, census, promoters, "
        "poker, auto-mpg.",
    ),
]
Rules = Annotated[str | None, Option(metavar="FILE", help="The rule file.")]
TargetName = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
Ordered = Annotated[bool, Option("--ordered", help="The first class rule that fires wins.")]
Columns = Annotated[
    str | None, Option(metavar="A,B,...", help="The names of the columns of a file with no header.")
]
Task = Annotated[
    str | None, Option(help="classification or regression.  [default: by the labels and rules]")
]
Seed = Annotated[int, Option(help="Seeds every random choice.")]
LogicName = Annotated[str, Option(help="godel, lukasiewicz, product, graded or exact.")]
Device = Annotated[str, Option(help="Where networks train: cpu, or a torch device such as cuda.")]


class Problem(NamedTuple):
    name: str
    X: "pd.DataFrame"
    y: "pd.Series"
    theory: "Theory"
    notes: list[str]
    built_in: "BuiltIn | None" = None


def load_problem(
    data: str, rules: str | None, target: str | None, ordered: bool, columns: str | None
) -> Problem:
    from instil.datasets.catalogue import BUILT_IN, load_dataset
    from instil.knowledge.theory import Theory

    if data in BUILT_IN and not (target and Path(data).is_file()):
        entry = BUILT_IN[data]
        if target not in (None, entry.target) or columns:
            raise InstilError(
                f"The built-in {data!r} has its own columns, and the target {entry.target!r}. "
                "Drop --target and --columns."
            )
        X, y, own = load_dataset(data)
        theory = Theory.read(rules) if rules else own
        notes = [entry.caveat] if entry.caveat and not rules else []
        notes.append(f"Data: {entry.credit}.")
        theory = theory.in_order() if ordered else theory
        return Problem(data, X, y, theory, notes, entry)
    table = _read_file(data, columns)
    if not rules or not target:
        raise InstilError(
            "A table's file needs --rules FILE and --target COLUMN. Its columns are "
            f"{listed(table.columns)}."
        )
    if target not in table.columns:
        raise InstilError(f"The table has no column {target!r}. {suggest(target, table.columns)}")
    theory = Theory.read(rules, ordered=ordered)
    return Problem(Path(data).stem, table.drop(columns=target), table[target], theory, [])


def load_table(data: str, columns: str | None, text_columns: Collection[str]) -> "pd.DataFrame":
    from instil.datasets.catalogue import BUILT_IN

    if data in BUILT_IN and not Path(data).is_file():
        return BUILT_IN[data].table()
    return _read_file(data, columns, text_columns)


def _read_file(data: str, columns: str | None, texts: Collection[str] = ()) -> "pd.DataFrame":
    from instil.datasets.catalogue import BUILT_IN
    from instil.tables.reading import read_table

    if not Path(data).suffix and not Path(data).exists():
        mend = suggest(data, BUILT_IN)
        raise InstilError(f"{data!r} is neither a file nor a built-in data set. {mend}")
    return read_table(data, columns=split_names(columns) if columns else None, text_columns=texts)


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
