"""The compile decorators, and the machine operations that Numba does not expose."""

import logging
import sys
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from .linking import drop_intermediate_code, linking_once

Function = TypeVar("Function", bound=Callable[..., Any])

#: What `pointer` returns.
Pointer = Any

_NARROW = types.integer_domain - {types.uint64}

# This module of Numba's would load all of scipy.linalg, a sixth of a small run, to speed up
# np.convolve. The BLAS is hidden only while it loads.
if (_BLAS := "scipy.linalg.cython_blas") not in sys.modules:
    sys.modules[_BLAS] = None  # type: ignore[assignment]
    with suppress(ImportError):
        import numba.np.arraymath
    del sys.modules[_BLAS]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, that a kernel of ours was not in the cache."""

    def __init__(self) -> None:
        self.has_compiled = False
        self.waiting: list[Callable[[], None]] = []

    def on_start(self, started: Any) -> None:
        if not self.has_compiled and "get_call_template" in vars(started.data["dispatcher"]):
            self.has_compiled = True
            _log.warning("Compiling for this machine. Later runs will not need to.")
            for callback in self.waiting:
                callback()

    def on_end(self, _: object) -> None:
        pass


_log, _announcer = logging.getLogger(__name__), _Announcer()
event.register("numba:compile", _announcer)


def has_compiled() -> bool:
    """Whether this process has missed a kernel in the cache, and so will likely miss others."""
    return _announcer.has_compiled


@contextmanager
def before_compiling(callback: Callable[[], None]) -> Iterator[None]:
    """Call it if the first kernel that this process compiles comes within the block."""
    _announcer.waiting.append(callback)
    try:
        yield
    finally:
        _announcer.waiting.remove(callback)


class _JitEnabled(event.Listener):  # type: ignore[misc]
    """Lifts NUMBA_DISABLE_JIT while our kernels, which cannot run as Python, are made."""

    def __init__(self) -> None:
        self._depth, self._lock, self._disabled = 0, threading.Lock(), numba.config.DISABLE_JIT

    def on_start(self, _: object = None) -> None:
        with self._lock:
            if not self._depth:
                self._disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
            self._depth += 1

    def on_end(self, _: object = None) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                numba.config.DISABLE_JIT = self._disabled


_jit_enabled = _JitEnabled()
if numba.config.DISABLE_JIT:
    # Numba builds a kernel from functions of its own, which it decorates as it compiles.
    event.register("numba:compiler_lock", _jit_enabled)


def _compile(function: Function, **options: Any) -> Function:
    """Python calls the kernel itself, and other kernels call a twin that has no wrapper."""
    # Called from Python, even a lean one must count references, or it would never free a lineage.
    whole, twins = _dispatcher(function, **options | {"_nrt": True}), list[Any]()
    compile_for = whole.compile

    # Finding a kernel's cache is a third of a millisecond, and most runs use few kernels.
    def cache_and_compile(signature: Any) -> Any:
        with global_compiler_lock:
            if not whole.overloads:
                _enable_cache(whole, function.__module__.partition(".")[0])
            with linking_once():
                return compile_for(signature)

    def call_template(arguments: Any, keywords: Any) -> Any:
        if not twins:
            twins.append(_dispatcher(function, no_cpython_wrapper=True, **options))
            whole.get_overload = twins[0].get_overload
        # Numba would compile it again for each width of integer, and for each constant.
        wide = [
            types.int64 if numba.types.unliteral(each) in _NARROW else each for each in arguments
        ]
        with linking_once():
            return twins[0].get_call_template(wide, keywords)

    whole.compile, whole.get_call_template = cache_and_compile, call_template
    return cast(Function, whole)


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    _jit_enabled.on_start()
    try:
        return numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    finally:
        _jit_enabled.on_end()


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (AttributeError, ImportError):  # an earlier version's, with a type that is now gone
            self.flush()
            return None

    def save_overload(self, signature: Any, made: Any) -> None:
        drop_intermediate_code(made)
        super().save_overload(signature, made)


def _enable_cache(compiled: Any, package: str) -> None:
    """With no writable folder, or a cache that cannot be stamped, each process compiles."""
    with suppress(RuntimeError, AttributeError):
        kept = _Cache(compiled.py_func)
        # Numba watches only the kernel's own file. After an upgrade, it would go on running the
        # old code of whatever the kernel calls in other files.
        index = kept._cache_file
        index._source_stamp = index._source_stamp, *map(_source_digest, (package, "tree_sim"))
        compiled._cache = kept


@cache
def _source_digest(package: str) -> int:
    folders = getattr(sys.modules[package], "__path__", [])
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _compile(function, nogil=True, _nrt=True)


def brief_kernel(function: Function) -> Function:
    """A kernel that ends sooner than another thread could take over the GIL."""
    return _compile(function, _nrt=True)


def accessor(function: Function) -> Function:
    """A line that is pasted into its caller, so that even a lean kernel may get arrays from it."""
    return _compile(function, inline="always", _nrt=True)


def holding_the_gil(compiled: Function) -> Function:
    """A kernel's brief twin, for small inputs. It is compiled only if it is used."""
    original = vars(compiled)["py_func"]
    function = FunctionType(original.__code__, original.__globals__)
    function.__qualname__ += "_briefly"  # which names its cache
    return cast(Function, brief_kernel(function))


def lean_kernel(function: Function) -> Function:
    """A hot loop that allocates and returns no array, and so can skip reference counting."""
    return _compile(function, nogil=True, _nrt=False)


def inlined(function: Function) -> Function:
    """A lean helper that is merged into the kernels that call it."""
    return _compile(function, forceinline=True, _nrt=False)


class OnDemand:
    """Lets a kernel call another by its address, so that a run that needs none compiles none."""

    def __init__(self, *kinds: Any) -> None:
        """For kernels that take these Numba types and return nothing."""
        self._kinds, self._addresses = kinds, dict[Any, int]()

        def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
            kind = context.call_conv.get_function_type(types.none, kinds)
            function = builder.inttoptr(args[0], kind.as_pointer())
            values = cgutils.unpack_tuple(builder, args[1])
            status, _ = context.call_conv.call_function(
                builder, function, types.none, kinds, values
            )
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)

        signature = types.void(types.int64, numba.types.Tuple(kinds))
        #: In a kernel: `call(address, (argument, ...))`.
        self.call = intrinsic(lambda _, address, arguments: (signature, generate))

    def address(self, compiled: Any) -> int:
        if compiled not in self._addresses:
            with global_compiler_lock:
                compiled.compile(self._kinds)
                made = compiled.overloads[self._kinds]
                name = made.fndesc.llvm_func_name
                self._addresses[compiled] = made.library.get_pointer_to_function(name)
        return self._addresses[compiled]


@contextmanager
def abandoning_compiles(threads: Container[int]) -> Iterator[None]:
    """Interrupt these threads at their next step of compiling, as Ctrl-C would the main one."""

    class Interrupter(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if threading.get_ident() in threads:
                raise KeyboardInterrupt  # Numba would remember an Exception as the kernel's fault

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:run_pass", Interrupter()):
        yield


def pointer_to(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any = None
) -> Any:
    """For an intrinsic: the address of a contiguous array's item, as one of a `kind` or a byte."""
    if not isinstance(array_type, numba.types.CPointer):
        array = context.make_array(array_type)(context, builder, array).data
    address = builder.gep(array, [index])
    return builder.bitcast(address, kind.as_pointer() if kind else cgutils.voidptr_t)


def _pointer(_: Any, array: Any, index: Any, kind: Any) -> Any:
    """In a kernel, a contiguous array from its `index`-th item on, as items of a NumPy type.

    It has no length and no negative indices, and does not keep the array alive. In return it
    compiles sooner, runs faster, and is one argument to pass where an array is seven.
    """
    result = numba.types.CPointer(kind.instance_type)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return pointer_to(
            context, builder, array, args[0], args[1], context.get_data_type(result.dtype)
        )

    return result(array, types.intp, kind), generate


def on_the_stack(fields: list[Any]) -> Callable[[], Any]:
    """A function for kernels, which gives a blank record that lasts until its caller returns."""
    kind = numba.from_dtype(np.dtype(fields, align=True))

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        place = cgutils.alloca_once(builder, ir.IntType(8), kind.size, zfill=False)
        place.align = 64
        return builder.bitcast(place, context.get_value_type(kind))

    return cast(Callable[[], Any], intrinsic(lambda _: (kind(), generate)))


def _copy_items(_: Any, target: Any, at: Any, source: Any, start: Any, count: Any) -> Any:
    """In a kernel, `target[at:at + count] = source[start:start + count]` as one memmove."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        cgutils.raw_memmove(
            builder,
            pointer_to(context, builder, target, args[0], args[1]),
            pointer_to(context, builder, source, args[2], args[3]),
            args[4],
            target.dtype.bitwidth // 8,
        )

    return types.void(target, types.intp, source, types.intp, types.intp), generate


def _zeroed(_: Any, array: Any) -> Any:
    """In a kernel, `zeroed(np.empty(...))` is np.zeros, which would take longer to compile."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        made = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, made.data, builder.mul(made.itemsize, made.nitems), 0)
        context.nrt.incref(builder, array, args[0])
        return args[0]

    return array(array), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading the cache line of a contiguous array's `index`-th item.

    It goes to an outer cache, which can wait for more lines at once than the innermost.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = pointer_to(context, builder, array, *args)
        flag = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(1), flag(1)])

    return types.void(array, types.intp), generate


pointer: Callable[[Any, int, Any], Pointer] = intrinsic(_pointer)
copy_items: Callable[[Any, int, Any, int, int], None] = intrinsic(_copy_items)
zeroed: Callable[[Any], Any] = intrinsic(_zeroed)
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
