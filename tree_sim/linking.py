"""Make machine code only for the kernels that Python calls.

Left alone, Numba optimises and assembles every function that a kernel uses, and then does so again
within each of its callers, which takes three times as long. This overrides private methods of its
libraries of code; should those be renamed, compiling is merely slow again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Without a wrapper for Python it is a part, and stays intermediate code until it is linked."""

    _is_part = _has_wrapper = False

    def add_ir_module(self, module: Any) -> None:
        self._has_wrapper |= module.name == "wrapper"
        self._is_part = not self._has_wrapper
        super().add_ir_module(module)

    @property
    def codegen(self) -> Any:
        if self._is_part and self._finalized:
            return SimpleNamespace(set_env=lambda *_: None)
        return self._codegen

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        if self._is_part:
            self._finalized = True
            return
        self._linking_libraries = _callers_first(self)[1:]
        super().finalize()
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):
                self._codegen.set_env(variable.name, environment)


def _callers_first(library: Any) -> list[Any]:
    order: dict[Any, None] = {}

    def visit(each: Any) -> None:
        if each not in order:
            for used in (
                each._linking_libraries
                if each is library or getattr(each, "_is_part", False)
                else ()
            ):
                visit(used)
            order[each] = None

    visit(library)
    return list(reversed(order))


def drop_intermediate_code(made: Any) -> None:
    """Of a kernel that is never linked into another. It is slow to read back from the cache."""
    names = made.fndesc.llvm_func_name, made.fndesc.llvm_cpython_wrapper_name
    text = "".join(f'define void @"{name}"() {{ ret void }}\n' for name in names)
    made.library._shared_module = binding.parse_assembly(text)


@contextmanager
def linking_once() -> Iterator[None]:
    """Hold the compiler's lock."""
    codegen = cpu_target.target_context.codegen()
    usual, codegen._library_class = codegen._library_class, _Library
    try:
        yield
    finally:
        codegen._library_class = usual
