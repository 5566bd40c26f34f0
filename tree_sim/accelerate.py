"""The compile decorators, and the machine operations that Numba does not expose."""

import sys
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# This module of Numba's would load all of scipy.linalg, a sixth of a small run, to speed up
# np.convolve. The BLAS is hidden only while it loads.
if (_BLAS := "scipy.linalg.cython_blas") not in sys.modules:
    sys.modules[_BLAS] = None  # type: ignore[assignment]
    with suppress(ImportError):
        import numba.np.arraymath
    del sys.modules[_BLAS]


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
    _jit_enabled.on_start()
    try:
        compiled = numba.njit(function, error_model="numpy", **options)
    finally:
        _jit_enabled.on_end()
    compile_for = compiled.compile

    # Finding a kernel's cache is a third of a millisecond, and most runs use few kernels.
    def cache_and_compile(signature: Any) -> Any:
        with global_compiler_lock:
            if vars(compiled).pop("compile", None):
                _enable_cache(compiled, function.__module__.partition(".")[0])
            return compile_for(signature)

    compiled.compile = cache_and_compile
    return cast(Function, _widening(compiled))


def _widening(compiled: Any) -> Any:
    """Called from a kernel, it takes any integer that fits as an int64, and so is compiled once.

    Numba would compile it again for each width, and for each constant.
    """
    resolve = compiled.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        narrow = types.integer_domain - {types.uint64}
        wide = [
            types.int64 if numba.types.unliteral(each) in narrow else each for each in arguments
        ]
        return resolve(wide, keywords)

    compiled.get_call_template = widened
    return compiled


def _enable_cache(compiled: Any, package: str) -> None:
    """With no writable folder, or a cache that cannot be stamped, each process compiles."""
    with suppress(RuntimeError, AttributeError):
        kept = FunctionCache(compiled.py_func)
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


def lean_kernel(function: Function) -> Function:
    """A hot loop that allocates and returns no array, and so can skip reference counting."""
    return _compile(function, nogil=True, _nrt=False)


def inlined(function: Function) -> Function:
    """A lean helper that is merged into the kernels that call it."""
    return _compile(function, forceinline=True, _nrt=False)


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
    address = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(address, kind.as_pointer() if kind else cgutils.voidptr_t)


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


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading the cache line of a contiguous array's `index`-th item."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = pointer_to(context, builder, array, *args)
        flag = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return types.void(array, types.intp), generate


copy_items: Callable[[Any, int, Any, int, int], None] = intrinsic(_copy_items)
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
