"""Lets compiled code call plain functions, ours and the user's, so that none needs a decorator.

Each function is translated once for its argument types, and is optimised only as part of a whole kernel.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import compiler, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin, type_callable

from rltestbed.core.digests import PACKAGE
from rltestbed.core.instructions import SELDOM_CALLED, checking
from rltestbed.core.misuse import why_not_assignable
from rltestbed.core.plugins import is_users_file
from rltestbed.core.records import Layout

KERNEL: ContextVar[Layout] = ContextVar("kernel")  # that is being compiled
_compilable: set[Callable] = {checking}

type_callable(checking)(lambda context: lambda: types.boolean)
lower_builtin(checking)(lambda context, builder, signature, args: context.get_constant(types.boolean, True))


class Fragment(JITCodeLibrary):
    """A function's intermediate code, left as it is, with a list of what it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


def linked(library: Fragment) -> Any:
    """One module with the function and all that it calls."""
    module, seen, waiting = library._final_module.clone(), {library}, list(library._linking_libraries)
    while waiting:
        if (callee := waiting.pop(0)) not in seen:
            seen.add(callee)
            waiting += callee._linking_libraries if isinstance(callee, Fragment) else []
            if isinstance(callee, Fragment):
                module.link_in(callee._final_module, preserve=True)
    for callee in sorted((each for each in seen if not isinstance(each, Fragment)), key=lambda each: each.name):
        module.link_in(callee._get_module_for_linking(), preserve=True)
    return module


def translated(function: FunctionType, args: tuple) -> Any:
    # Translation freezes a function's globals, so a user's is not shared with a later kernel.
    kernel = KERNEL.get() if is_users_file(function.__code__.co_filename) else None
    return _translate(function, args, kernel)


@cache
def _translate(function: FunctionType, args: tuple, kernel: Layout | None) -> Any:
    make_compilable(function)
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.boundscheck = "numpy", True
    flags.forceinline = function not in SELDOM_CALLED
    returns_array = function.__annotations__.get("return") is np.ndarray
    flags.nrt = returns_array or is_users_file(function.__code__.co_filename)  # no other code makes arrays
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = Fragment(target.codegen(), function.__qualname__)
    result = compiler.compile_extra(typing, target, function, args, None, flags, {}, library)
    if function in SELDOM_CALLED:
        library.get_function(result.fndesc.llvm_func_name).add_function_attribute("noinline")
    _check_assignments(result.type_annotation)
    return result


def _check_assignments(typed: Any) -> None:
    """Numba would silently drop the fraction of a number that is stored in a record's whole one."""
    for statement in (each for block in typed.blocks.values() for each in block.find_insts(ir.SetAttr)):
        layout = getattr(typed.typemap[statement.target.name], "layout", None)
        is_fraction = typed.typemap[statement.value.name] in types.real_domain
        if isinstance(layout, Layout) and (reason := why_not_assignable(layout, statement.attr, is_fraction)):
            raise TypingError(reason, loc=statement.loc)


def signature_of(function: FunctionType, args: tuple, keywords: dict) -> Any:
    parameters = inspect.signature(function)
    try:
        given = parameters.bind(*args, **keywords).arguments
    except TypeError:
        raise TypingError(
            f"the call does not fit {function.__qualname__}({', '.join(parameters.parameters)})"
        ) from None
    args = tuple(given[name] if name in given else typeof(each.default) for name, each in parameters.parameters.items())
    return translated(function, tuple(map(types.unliteral, args))).signature.replace(pysig=parameters)


def emit_call(function: FunctionType, context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    callee = translated(function, signature.args)
    context.add_linking_libs([callee.library])
    return context.call_internal(builder, callee.fndesc, signature, args)


def make_compilable(function: FunctionType) -> None:
    """Let compiled code call the functions, ours or the user's, that this one names, and so on."""
    for callee in _named_in(function):
        if isinstance(callee, FunctionType) and callee not in _compilable:
            file = callee.__code__.co_filename
            if is_users_file(file) or Path(file).is_relative_to(PACKAGE):
                function_type(callee)
                make_compilable(callee)


def function_type(function: Any) -> types.Type:
    if function not in _compilable:
        _compilable.add(function)
        _register(function)
    return cpu_target.typing_context.resolve_value_type(function)


def _named_in(function: FunctionType) -> Iterator[object]:
    names = _names_in(function.__code__)
    values = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet filled
            values.append(cell.cell_contents)
    modules: set[ModuleType] = set()
    for value in values:
        yield value
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            values += [vars(value).get(name) for name in names]


def _names_in(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for c in code.co_consts if isinstance(c, CodeType) for name in _names_in(c))]


def _register(function: FunctionType) -> None:
    class Call(AbstractTemplate):
        key = function

        def generic(self, args: tuple, keywords: dict) -> Any:
            return signature_of(function, args, keywords)

    lower_builtin(function, types.VarArg(types.Any))(lambda *call: emit_call(function, *call))
    cpu_target.typing_context.insert_global(function, types.Function(Call))
    cpu_target.target_context.refresh()
