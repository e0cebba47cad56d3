"""Lets compiled code call plain functions, ours and the user's, so that none needs a decorator."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin, register_jitable

from rltestbed.core.choice import SHORT
from rltestbed.core.digests import PACKAGE
from rltestbed.core.instructions import SELDOM_CALLED
from rltestbed.core.plugins import is_users_file
from rltestbed.simulation.intrinsics import COMPILED_FORMS, ROW
from rltestbed.simulation.passes import Fragment, Lean

LONG_ROWS = ContextVar("LONG_ROWS", default=False)  # of the loop that is being compiled

_compilable: set[Callable] = set(COMPILED_FORMS)


def make_compilable(function: FunctionType) -> None:
    """Let compiled code call this function, and the functions of ours or of the user that it names."""
    if function in _compilable:
        return
    _compilable.add(function)
    if is_users_file(function.__code__.co_filename):  # it may allocate, and cannot write outside an array
        options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True, "boundscheck": True}
        register_jitable(forceinline=True, **options)(function)
    else:
        _register_built_in(function)
    names = _names_in(function.__code__)
    named = [function.__globals__.get(name) for name in names]
    named += [vars(module).get(name) for module in named if isinstance(module, ModuleType) for name in names]
    for callee in named:
        if isinstance(callee, FunctionType):
            file = callee.__code__.co_filename
            if is_users_file(file) or Path(file).is_relative_to(PACKAGE):
                make_compilable(callee)


def _names_in(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for c in code.co_consts if isinstance(c, CodeType) for name in _names_in(c))]


def misfit(function: FunctionType) -> TypingError:
    names = ", ".join(inspect.signature(function).parameters)
    return TypingError(f"the call does not fit {function.__qualname__}({names}).")


def _register_built_in(function: FunctionType) -> None:
    parameters = inspect.signature(function)

    class Call(AbstractTemplate):
        key = function

        def generic(self, args: tuple, kws: dict) -> Any:
            try:
                args = parameters.bind(*args, **kws).args
            except TypeError:
                raise misfit(function) from None
            return _translated(function, tuple(map(types.unliteral, args))).signature.replace(pysig=parameters)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
        callee = _translated(function, signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, args)

    cpu_target.typing_context.insert_global(function, types.Function(Call))
    cpu_target.target_context.refresh()


def has_long_rows(kind: types.Type) -> bool:
    return getattr(kind, "constants", {}).get("k", 0) > SHORT


def _translated(function: FunctionType, args: tuple) -> Any:
    """Where rows are long, a function of them is optimised by itself, which vectorises it along them."""
    return _translate(function, args, LONG_ROWS.get() and any(each == ROW or has_long_rows(each) for each in args))


@cache
def _translate(function: FunctionType, args: tuple, by_itself: bool) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.forceinline = "numpy", function not in SELDOM_CALLED
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = (JITCodeLibrary if by_itself else Fragment)(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, args, None, flags, {}, library, Lean)
