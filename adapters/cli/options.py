"""Short ways to declare an option, and to report its misuse."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer


def value(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def switch(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


@contextmanager
def reporting_misuse(context: typer.Context) -> Iterator[None]:
    """End with the usage line and status 2 where settings are refused."""
    from ..simulating.settings import UsageError

    try:
        yield
    except UsageError as error:
        context.fail(str(error))
