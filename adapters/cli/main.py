"""The `evolstm` command: its subcommands, and the one place where failures become messages."""

import atexit
import gc
import sys

import typer

from tree_sim.errors import InputError

from .benchmark import benchmark
from .evolver import evolver
from .learn import evaluate, train
from .models import models
from .score import score
from .simulate import simulate

app = typer.Typer(
    help="Simulate DNA down a tree with realistic mutations, and write the true alignment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(simulate)
app.command()(train)
app.command()(evaluate)
app.command()(score)
app.command()(benchmark)
app.command()(models)
app.add_typer(evolver, name="evolver")


def main(arguments: list[str] | None = None) -> None:
    # Sweeping Numba's many objects, while they load and again at exit, is a third of a small run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="evolstm")
    except (InputError, OSError) as error:
        print(f"evolstm: error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("evolstm: error: out of memory", file=sys.stderr)
        sys.exit(1)
