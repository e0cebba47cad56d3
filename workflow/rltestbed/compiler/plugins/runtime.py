"""Users' code may make arrays, call LAPACK or print, and so needs Numba's run-time library even when it is cached."""

import ctypes
from typing import Any

from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from rltestbed.compiler.machine import MachineCode, load


def load_with_runtime(code: MachineCode) -> tuple[int, Any]:
    """The entry's address, and what must stay alive with it."""
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)
    engine, tables = load(code), []
    for name, constants in code.python_constants.items():
        tables.append(table := Environment({}))
        table.consts.extend(constants)
        if address := engine.get_global_value_address(name):
            ctypes.c_void_p.from_address(address).value = id(table)
    return engine.get_function_address(code.entry), (engine, tables)
