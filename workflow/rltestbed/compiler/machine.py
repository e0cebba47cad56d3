"""From LLVM's intermediate code to machine code, and from there into memory. Imports no Numba.

Each kernel has a target and an engine of its own, so nothing here affects the user's own use of Numba.
"""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding as llvm

IS_X86 = platform.machine() in ("x86_64", "AMD64")

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


class MachineCode(NamedTuple):
    contents: bytes
    entry: str
    python_constants: dict[str, list]  # which `print` needs, by the name of their table
    reusable: bool  # not if it holds an address in this process


@cache
def processor() -> tuple[str, str]:
    """Its name and features. Numba's variables can ask for another than this one."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    own = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", own)


def converts_vectors() -> bool:
    """Whether one instruction turns a vector of whole numbers into floats, or back."""
    return not IS_X86 or "+avx512dq" in processor()[1]


def _target() -> Any:
    name, features = processor()
    features += ",+prefer-no-gather" if IS_X86 else ""  # single loads are quicker
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features.strip(","), opt=2, codemodel="jitdefault", jit=True)


def optimise(module: Any, kept: set[str], thoroughly: bool = True) -> bytes:
    """The module as an object file. Only the names in `kept` can be seen from outside.

    Code that is already in vectors gains nothing from the thorough passes, which would double the wait.
    """
    for symbol in *module.functions, *module.global_variables:
        if not (symbol.is_declaration or symbol.name.startswith("llvm.")):
            symbol.linkage = "external" if symbol.name in kept else "internal"
    target, tuning = _target(), llvm.create_pipeline_tuning_options(speed_level=3)
    module.triple, module.data_layout, tuning.slp_vectorization = target.triple, str(target.target_data), True
    builder, basic = llvm.create_pass_builder(target, tuning), llvm.create_new_module_pass_manager()
    basic.add_always_inliner_pass()
    basic.add_global_dead_code_eliminate_pass()
    basic.add_sroa_pass()
    basic.add_instruction_combine_pass()
    basic.add_simplify_cfg_pass()
    basic.add_aggressive_dce_pass()
    basic.run(module, builder)
    if thoroughly:
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(module, builder)
    with _conditional_moves():
        return target.emit_object(module)


@contextmanager
def _conditional_moves() -> Iterator[None]:
    """LLVM would turn some into branches, which a processor cannot predict when they depend on chance."""
    if IS_X86:
        llvm.set_option("rltestbed", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        if IS_X86:
            llvm.set_option("rltestbed", "-x86-cmov-converter=true")


def load(code: MachineCode) -> Any:
    """An engine that holds the code for as long as it lives."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.contents))
    engine.finalize_object()
    return engine
