"""The options that say how to read a table's file, declared once for every command."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from instil.errors import InstilError
from instil.io.options import ReadOptions

GUESSED = ReadOptions()


def _for_columns(value: str, text: str) -> Any:
    return Option(metavar=f"[COLUMN=]{value}", help=f"{text} May be repeated.")


def _read_options(
    columns: Annotated[
        str | None,
        Option(metavar="A,B,...", help="The names of the columns of a file with no header."),
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")
    ] = None,
    separator: Annotated[
        str | None,
        Option(metavar="MARK", help="The character between cells, or the word tab or space."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1251.")
    ] = None,
    header_row: Annotated[
        int | None, Option(metavar="LINE", help="The line that names the columns.")
    ] = None,
    last_row: Annotated[
        int | None, Option(metavar="LINE", help="The line of the last row of data.")
    ] = None,
    skip_rows: Annotated[
        list[str] | None, Option(metavar="LINE,...", help="Lines to leave out.")
    ] = None,
    types: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=TYPE,...", help="A column's type: number, date or text."),
    ] = None,
    date_order: Annotated[
        list[str] | None,
        _for_columns("ORDER", "The order of day, month and year: dmy, mdy or ymd."),
    ] = None,
    century: Annotated[
        list[str] | None, _for_columns("YEAR", "The earliest year that two digits may mean.")
    ] = None,
    zone: Annotated[
        list[str] | None, _for_columns("ZONE", "The zone of times, such as Europe/Rome.")
    ] = None,
    decimal: Annotated[
        list[str] | None, _for_columns("MARK", "The decimal mark: a point or a comma.")
    ] = None,
    percent: Annotated[
        list[str] | None,
        _for_columns("READING", "points (55% is 55), fraction (0.55) or times-100 (0.55 is 55)."),
    ] = None,
    missing: Annotated[
        list[str] | None, _for_columns("MARK", "Another mark of a missing cell.")
    ] = None,
    not_missing: Annotated[
        list[str] | None, _for_columns("MARK", "A mark, such as NA, that is ordinary text.")
    ] = None,
) -> ReadOptions:
    said = {
        # A column's name may hold a comma, so one pair is never split.
        "type": [p for t in types or () for p in (split_names(t) if t.count("=") > 1 else [t])],
        "date_order": date_order,
        "century": century,
        "zone": zone,
        "decimal": decimal,
        "percent": percent,
        "missing": missing,
        "not_missing": not_missing,
    }
    settings = []
    for setting, texts in said.items():
        for column, _, value in (text.rpartition("=") for text in texts or ()):
            parsed: Any = _whole(value, "century") if setting == "century" else value.strip()
            if setting.endswith("missing"):
                # Commas separate several marks, unless they lie inside one number.
                parsed = [value] if re.fullmatch(r"-?\d+,\d+", value) else split_names(value)
            settings.append((column.strip() or None, setting, parsed))
    return ReadOptions(
        columns=split_names(columns) if columns else None,
        sheet=sheet,
        separator=separator,
        encoding=encoding,
        header_row=header_row,
        last_row=last_row,
        skip_rows=tuple(_whole(n, "skip-rows") for t in skip_rows or () for n in split_names(t)),
        settings=tuple(settings),
    )


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `reading` parameter as the options above."""
    options = inspect.signature(_read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @wraps(command)
    def run(*arguments: Any, **named: Any) -> None:
        reading = _read_options(**{name: named.pop(name) for name in options if name in named})
        command(*arguments, reading=reading, **named)

    parameters = [*own, *options.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _whole(text: str, flag: str) -> int:
    if not text.strip().isdecimal():
        raise InstilError(f"--{flag} takes whole numbers, not {text!r}.")
    return int(text)
