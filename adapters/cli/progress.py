"""A progress bar on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    working: str, finishing: str, quiet: bool = False
) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Nothing is drawn except on a terminal."""
    if quiet:
        logging.getLogger("tree_sim.accelerate").setLevel(logging.ERROR)
    if quiet or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(working, total=1)
        yield lambda share: bar.update(
            task, completed=share, description=working if share < 1 else finishing
        )
