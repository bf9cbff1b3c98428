"""The DATA argument, and the options that go with it."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from instil.errors import InstilError, listed, notify, suggest
from instil.io.options import COPY, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from instil.datasets.catalogue import BuiltIn
    from instil.estimators.base import RuleEstimator
    from instil.knowledge.theory import Theory

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table's file, or a built-in name: wdbc, iris, bcw, splice, census, promoters, "
        "poker, auto-mpg.",
    ),
]
Rules = Annotated[str | None, Option(metavar="FILE", help="The rule file or decision table.")]
TargetName = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
Ordered = Annotated[bool, Option("--ordered", help="The first class rule that fires wins.")]
Task = Annotated[
    str | None, Option(help="classification or regression.  [default: from the labels and rules]")
]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Subject ids, whose rows stay together in splits; or none."),
]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="Each row's date, so that later rows are held out.")
]
Seed = Annotated[int, Option(help="Seeds every random choice.")]
LogicName = Annotated[
    str, Option(help="The fuzzy logic: godel, lukasiewicz, product, graded or exact.")
]
Device = Annotated[str, Option(help="Where networks train: cpu, or a torch device such as cuda.")]


class Problem(NamedTuple):
    name: str
    X: "pd.DataFrame"
    y: "pd.Series"
    theory: "Theory"
    notes: list[str]
    built_in: "BuiltIn | None" = None

    def groups(self, option: str | None) -> Any:
        """What `--group` means in Python."""
        return False if option == "none" and option not in self.X else option


def load_problem(
    data: str,
    rules: str | None,
    target: str | None,
    ordered: bool,
    reading: ReadOptions,
    *,
    needs_labels: bool = True,
) -> Problem:
    from instil.datasets.catalogue import BUILT_IN, built_in_theory
    from instil.knowledge.theory import Theory

    if needs_labels or not rules or _is_built_in(data, target):
        X, y = load_labelled(data, target, reading, "--rules FILE and " * (not rules))
    else:
        X, y = _load_with_any_labels(data, target, reading)
    if not _is_built_in(data, target):
        if not rules:
            raise InstilError(
                "A table's file needs --rules FILE. If you have no rules yet, draft some: instil "
                f"extract {shlex.join([data, '--target', str(target)])} --out rules.pl"
            )
        theory = Theory.read(rules, ordered=ordered).for_table(X, y)
        return Problem(Path(data).stem, X, y, theory, [])
    entry = BUILT_IN[data]
    theory = Theory.read(rules).for_table(X, y) if rules else built_in_theory(data)
    notes = [entry.caveat] if entry.caveat and not rules else []
    notes.append(f"Data: {entry.credit}.")
    return Problem(data, X, y, theory.in_order() if ordered else theory, notes, entry)


def load_labelled(
    data: str, target: str | None, reading: ReadOptions, also_needed: str = ""
) -> tuple["pd.DataFrame", "pd.Series"]:
    from instil.datasets.catalogue import BUILT_IN

    if _is_built_in(data, target):
        entry = BUILT_IN[data]
        if target not in (None, entry.target) or reading != ReadOptions():
            raise InstilError(
                f"The built-in {data!r} has its own columns, and the target {entry.target!r}. "
                "Drop --target and --columns, and any other option for reading a file."
            )
        table, target = entry.table(), entry.target
    else:
        table = _read_file(data, replace(reading, target=target)).reset_index(drop=True)
    if not target:
        raise InstilError(
            f"A table's file needs {also_needed}--target COLUMN. Its columns are "
            f"{listed(table.columns)}."
        )
    if target not in table.columns:
        raise InstilError(f"The table has no column {target!r}. {suggest(target, table.columns)}")
    return table.drop(columns=target), table[target]


def _load_with_any_labels(
    data: str, target: str | None, reading: ReadOptions
) -> tuple["pd.DataFrame", "pd.Series"]:
    """Load a table that may have no labels. A target that it lacks is returned blank."""
    import pandas as pd

    table = _read_file(data, replace(reading, target=target)).reset_index(drop=True)
    if target in table.columns:
        return table.drop(columns=target), table[target]
    if target:
        notify(
            f"The table has no column {target!r}, so no labels. {suggest(target, table.columns)}"
        )
    return table, pd.Series(None, index=table.index, name=target, dtype=object)


def load_rows_for(
    model: "RuleEstimator", data: str, reading: ReadOptions, labels: str | None = None
) -> "pd.DataFrame":
    """Read rows as in training. The index is each row's position in the file, counting blanks."""
    from instil.data.cells import as_text
    from instil.data.schema import Kind
    from instil.datasets.catalogue import BUILT_IN
    from instil.io.spelling import MISSING

    if data in BUILT_IN and not Path(data).is_file():
        table = BUILT_IN[data].table()
        reading.check_copied(table.columns)
        return table.assign(**{COPY + name: as_text(table[name]) for name in reading.copied})
    formats: dict[str, dict[str, Any]] = {}
    for column in model.knowledge_.schema.columns:
        name = column.sequence or column.name
        kind = "text" if column.kind in (Kind.CATEGORY, Kind.TIME) else column.kind.value
        saved = model.formats_.get(name, {})
        if saved.get("type") != kind:
            # The model was fitted on a DataFrame, or on a column that was converted after reading.
            saved = {key: saved[key] for key in ("missing", "not_missing") if key in saved}
            saved.setdefault("not_missing", sorted(MISSING.intersection(column.categories)))
            if column.integer and not column.binary and name not in model.formats_:
                saved["percent"] = "points"
        if column.zone:
            saved = saved | {"zone": None, "zoned": True}
        if column.is_read:
            formats[name] = saved | {"type": kind}
    if labels:
        target = model.knowledge_.target
        formats[labels] = {"not_missing": sorted(MISSING.intersection(target.names))}
        if all(isinstance(each, str) for each in target.classes):
            formats[labels]["type"] = "number" if target.is_numeric else "text"
    return _read_file(data, replace(reading, formats=formats, others_as_text=True))


def _is_built_in(data: str, target: str | None) -> bool:
    from instil.datasets.catalogue import BUILT_IN

    return data in BUILT_IN and not (target and Path(data).is_file())


def _read_file(data: str, reading: ReadOptions) -> "pd.DataFrame":
    from instil.datasets.catalogue import BUILT_IN
    from instil.io.tables import read_rows

    if not Path(data).suffix and not Path(data).exists():
        mend = suggest(data, BUILT_IN)
        raise InstilError(f"{data!r} is neither a file nor a built-in data set. {mend}")
    return read_rows(data, reading)
