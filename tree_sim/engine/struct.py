"""A Numba struct whose fields a lean kernel can use too, and which has an address."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, imputils, types
from numba.core.runtime.context import NRTContext
from numba.experimental import structref
from numba.extending import intrinsic, lower_getattr_generic, lower_setattr_generic, register_model


@structref.register
class _Counted(types.StructRef):  # type: ignore[misc, name-defined]
    """Numba's own, which counts references at each access. That is most of a short step."""


class Struct(_Counted):
    """A lean kernel borrows its arrays: it reads one anew after any call that may replace it."""


register_model(Struct)(structref.models.StructRefModel)


def _fields(context: Any, builder: Any, kind: Any, struct: Any) -> Any:
    payload = kind.get_data_type()
    data = NRTContext(context, True).meminfo_data(builder, builder.extract_value(struct, 0))
    place = builder.bitcast(data, context.get_value_type(payload).as_pointer())
    return cgutils.create_struct_proxy(payload)(context, builder, ref=place)


def _get(context: Any, builder: Any, kind: Any, struct: Any, name: str) -> Any:
    value = getattr(_fields(context, builder, kind, struct), name)
    return imputils.impl_ret_borrowed(context, builder, kind.field_dict[name], value)


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    fields, wanted = _fields(context, builder, kind, args[0]), kind.field_dict[name]
    value = context.cast(builder, args[1], given, wanted)
    if context.data_model_manager[wanted].contains_nrt_meminfo():  # which no lean kernel may set
        context.nrt.incref(builder, wanted, value)
        context.nrt.decref(builder, wanted, getattr(fields, name))
    setattr(fields, name, value)


lower_getattr_generic(Struct)(_get)
lower_setattr_generic(Struct)(_set)


def _address(_: Any, struct: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(args[0], 0), cgutils.intp_t)

    return types.intp(struct), generate


#: In a kernel. A list of structs would be slow to compile and to pass, and their addresses are not.
address: Callable[[Any], int] = intrinsic(_address)


def finder_of(kind: Struct) -> Callable[[Any], Any]:
    """A function for kernels, from an address to its struct."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = context.get_value_type(kind)
        struct = builder.insert_value(value(None), builder.inttoptr(args[0], value.elements[0]), 0)
        return imputils.impl_ret_borrowed(context, builder, kind, struct)

    found: Callable[[Any], Any] = intrinsic(lambda _, place: (kind(types.intp), generate))
    return found
