"""Make machine code only for the kernels that Python calls.

Left alone, Numba optimises and assembles every function that a kernel uses, and then does so again
within each of its callers, which takes three times as long. This overrides private methods of its
libraries of code, so tests/core/test_kernel_cache.py is the first place to look after an upgrade.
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
        self._link_into(self._final_module)
        self._linking_libraries = list[Any]()
        super().finalize()
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):
                self._codegen.set_env(variable.name, environment)

    def _get_module_for_linking(self) -> Any:
        """With all that it calls, for others' functions: Numba reuses parts such as np.empty."""
        module = super()._get_module_for_linking()
        if self._is_part:
            self._link_into(module := module.clone())
        return module

    def _link_into(self, module: Any) -> None:
        """Callers first, since LLVM takes from a library only what is called so far."""
        order: dict[Any, None] = {}

        def visit(library: Any) -> None:
            for used in library._linking_libraries:
                if used not in order:
                    if getattr(used, "_is_part", False):
                        visit(used)
                    order[used] = None

        visit(self)
        for library in reversed(order):
            module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)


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
