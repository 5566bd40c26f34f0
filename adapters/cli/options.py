"""Short ways to declare an option, and to report its misuse."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

import typer

from ..simulating.settings import DECLARED, UsageError

Command = TypeVar("Command", bound=Callable[..., None])
Quiet = Annotated[bool, typer.Option("--quiet", help="No progress bar or summary.")]


def value(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def switch(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


def taking(options: Iterable[Parameter]) -> Callable[[Command], Command]:
    """Give a command these options too. It gets them in its `**` parameter."""

    def extend(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        parameters = sorted([*options, *own], key=lambda parameter: parameter.kind)
        vars(command)["__signature__"] = signature(command).replace(parameters=parameters)
        return command

    return extend


def option(name: str, kind: Any, declared: Any) -> Parameter:
    annotation = Annotated[kind | None, declared]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def setting_flags(*left_out: str, **aliases: str) -> Iterator[Parameter]:
    for name, setting in DECLARED.items():
        if setting.metavar and name not in left_out:
            flags = [setting.flag or f"--{name.replace('_', '-')}", *aliases.get(name, "").split()]
            kind = list[str] if setting.repeated else str
            yield option(name, kind, value(setting.metavar, setting.help, *flags))
        elif setting.help and name not in left_out:
            yield option(name, bool, switch(setting.help))


@contextmanager
def reporting_misuse(context: typer.Context) -> Iterator[None]:
    """End with the usage line and status 2 where settings are refused."""
    try:
        yield
    except UsageError as error:
        context.fail(str(error))
