"""The `evolstm` command: its subcommands, and the one place where failures become messages."""

import sys

import typer

from tree_sim.errors import InputError

from .models import models
from .simulate import simulate

app = typer.Typer(
    help="Simulate DNA down a tree with realistic mutations, and write the true alignment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(simulate)
app.command()(models)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="evolstm")
    except (InputError, OSError) as error:
        print(f"evolstm: error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("evolstm: error: out of memory", file=sys.stderr)
        sys.exit(1)
