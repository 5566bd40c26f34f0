"""Short ways to declare an option, and to report its misuse."""

from collections.abc import Callable, Iterator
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


def taking_settings(*left_out: str, **aliases: str) -> Callable[[Command], Command]:
    """Give a command a flag for each setting, which it gets in its `**settings`."""

    def add_flags(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        flags = []
        for name, setting in DECLARED.items():
            if not setting.help or name in left_out:
                continue
            kind: Any = Annotated[bool | None, switch(setting.help)]
            if setting.metavar:
                names = [setting.flag or f"--{name.replace('_', '-')}"]
                names += [aliases[name]] if name in aliases else []
                option = value(setting.metavar, setting.help, *names)
                kind = Annotated[(list[str] if setting.repeated else str) | None, option]
            flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
        # `quiet`, the command's only keyword-only parameter, goes last in its help.
        parameters = sorted([*flags, *own], key=lambda parameter: parameter.kind)
        vars(command)["__signature__"] = signature(command).replace(parameters=parameters)
        return command

    return add_flags


@contextmanager
def reporting_misuse(context: typer.Context) -> Iterator[None]:
    """End with the usage line and status 2 where settings are refused."""
    try:
        yield
    except UsageError as error:
        context.fail(str(error))
