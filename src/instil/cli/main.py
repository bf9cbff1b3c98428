"""The `instil` command. Each subcommand imports what it needs late, so that all start fast."""

import atexit
import gc
import sys
import warnings
from typing import Annotated, Any

import typer

import instil
from instil.cli.check import check
from instil.cli.extract import extract
from instil.cli.graphs import kg
from instil.cli.models import export, fit, predict
from instil.cli.query import query
from instil.cli.streams import standard_streams
from instil.cli.studies import demo, score, study
from instil.errors import InstilError, InstilNotice

app = typer.Typer(
    help="Put logic rules into models, and measure whether they help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, check, study, score, fit, predict, extract, export, query):
    app.command()(command)
app.add_typer(kg, name="kg")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"instil {instil.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _skip_last_collection() -> None:
    # Triton, which torch loads for an export, would list its uncollected objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Imports create a million long-lived objects, and collecting garbage among them is slow.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    show_warning = warnings.showwarning

    def show_notice(message: Any, category: Any, *where: Any) -> None:
        if category is InstilNotice:
            print(f"Notice: {message}", file=sys.stderr)
        else:
            show_warning(message, category, *where)

    warnings.showwarning = show_notice  # type: ignore[assignment]
    with standard_streams():
        try:
            app()
        except InstilError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
