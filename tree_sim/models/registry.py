"""Find models by name, through the entry points of the installed packages."""

import inspect
from collections.abc import Callable
from importlib.metadata import entry_points

from ..errors import InputError
from .interface import MutationModel

ENTRY_POINT_GROUP = "tree_sim.models"


def model_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


def is_shipped(name: str) -> bool:
    """Whether the model comes with this package, and so may change with its version."""
    points = entry_points(group=ENTRY_POINT_GROUP, name=name)
    return any(point.dist and point.dist.name == "evolstm" for point in points)


def model_factory(name: str) -> Callable[..., MutationModel]:
    """The callable registered under a name, in any letter case. Its keywords are its options."""
    found = {
        point.value: point
        for point in entry_points(group=ENTRY_POINT_GROUP)
        if point.name.lower() == name.lower()
    }
    if not found:
        raise InputError(f"unknown model {name!r}; the models are {', '.join(model_names())}")
    if len(found) > 1:
        raise InputError(f"the model name {name!r} is claimed by both {' and '.join(found)}")
    factory: Callable[..., MutationModel] = found.popitem()[1].load()
    return factory


def load_model(name: str, /, **options: object) -> MutationModel:
    factory = model_factory(name)
    signature = inspect.signature(factory)
    try:
        signature.bind(**options)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise InputError(f"model {name!r} {error}; its options are: {known}") from None
    return factory(**options)
