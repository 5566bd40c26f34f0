"""`evolstm models`."""

import inspect
from pathlib import Path
from typing import Annotated

import typer


def models(
    model: Annotated[
        str | None, typer.Argument(metavar="NAME|FILE", help="Describe this model in full.")
    ] = None,
) -> None:
    """List the installed mutation models, or describe one."""
    from tree_sim.models.registry import model_names

    if model is not None:
        _describe(model)
        return
    names = model_names()
    for name in names:
        try:
            summary = _summary(name)
        except Exception as error:  # one broken package must not hide the other models
            summary = f"cannot be loaded: {error}"
        typer.echo(f"{name:<{max(map(len, names))}}  {summary}")


def _summary(name: str) -> str:
    from tree_sim.models.registry import model_factory

    return (inspect.getdoc(model_factory(name)) or "").partition("\n")[0]


def _describe(model: str) -> None:
    import json

    import yaml

    from tree_sim.models.registry import model_factory

    from ..simulating.models import is_model_file, model_facts, plain_value, resolve_model

    def facts(given: str | Path) -> dict[str, object]:
        loaded = resolve_model(given, {})
        return getattr(loaded, "card", None) or model_facts(loaded)

    if is_model_file(model, Path(model)):
        card = facts(Path(model))
    else:
        parameters = inspect.signature(model_factory(model)).parameters.values()
        options = {p.name: "required" if p.default is p.empty else p.default for p in parameters}
        card = {"summary": _summary(model), "options": options}
        if "required" not in options.values():
            card |= facts(model)
    plain = json.loads(json.dumps(card, default=plain_value))
    typer.echo(yaml.safe_dump(plain, sort_keys=False, default_flow_style=None), nl=False)
