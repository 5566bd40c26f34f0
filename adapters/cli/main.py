"""The `evolstm` command: its subcommands, and the one place where failures become messages."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import typer

from tree_sim.errors import InputError

from ..running.stopping import stoppable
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
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    _make_messages_optional()
    try:
        with stoppable([signal.SIGINT]):
            app(arguments, prog_name="evolstm")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (InputError, OSError) as error:
        print(f"evolstm: error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("evolstm: error: out of memory", file=sys.stderr)
        sys.exit(1)


class _Messages(io.FileIO):
    def write(self, content: Any, /) -> int:
        with suppress(OSError):
            return super().write(content)
        return len(content)


def _make_messages_optional() -> None:
    """Let a run go on when stderr is closed, full, or a pipe that nobody reads any more."""
    # An output file would otherwise get a closed stream's number, and with it libraries' messages.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is sys.__stderr__:
        stream, encoding = _Messages(2, "w", closefd=False), getattr(sys.stderr, "encoding", None)
        sys.stderr = io.TextIOWrapper(stream, encoding, "backslashreplace", write_through=True)
