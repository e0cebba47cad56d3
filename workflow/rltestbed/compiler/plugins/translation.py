"""From a plain function and a record's layout to machine code."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rltestbed.compiler.machine import MachineCode, optimise
from rltestbed.compiler.plugins.functions import KERNEL, linked, translated
from rltestbed.compiler.plugins.messages import explained
from rltestbed.compiler.plugins.structs import struct_of
from rltestbed.core.errors import unrepeatable
from rltestbed.core.records import Layout

GLOBAL_GENERATORS = {"numba_get_np_random_state", "numba_get_py_random_state"}


def machine_code(function: Any, layout: Layout, users_files: list[str]) -> MachineCode:
    with global_compiler_lock, _collecting_seldom():
        try:
            KERNEL.set(layout)
            numbers = [types.int64] * (function.__code__.co_argcount - 1)
            result = translated(function, (struct_of(layout), *numbers))
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise explained(error, users_files) from None
        module, entry = linked(result.library), result.fndesc.llvm_func_name
        if GLOBAL_GENERATORS & {each.name for each in module.functions}:
            raise unrepeatable(users_files)
        names = [variable.name for variable in module.global_variables]
        tables = {name: list(table.consts) for name in names if (table := lookup_environment(name))}
        contents = optimise(module, kept={entry, *tables})
        reusable = not any(variable.name.startswith("numba.dynamic.globals") for variable in module.global_variables)
        return MachineCode(contents, entry, tables, reusable)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(200_000)  # compiling makes many objects, and little garbage
    try:
        yield
    finally:
        gc.set_threshold(*usual)
