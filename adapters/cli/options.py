"""Short ways to declare an option."""

from typing import Any

import typer


def value(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def switch(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)
