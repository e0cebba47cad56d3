"""From a plain function and a record's layout to machine code."""

from types import FunctionType

from llvmlite import binding as llvm

from rltestbed.compiler.built_in.code import Code, Number
from rltestbed.compiler.built_in.memory import Place
from rltestbed.compiler.built_in.objects import Record
from rltestbed.compiler.built_in.statements import result_of
from rltestbed.compiler.machine import MachineCode, optimise
from rltestbed.core.records import Layout


def machine_code(function: FunctionType, layout: Layout) -> MachineCode:
    """Its entry has the two first parameters of Numba's, for a result and an exception, and uses neither."""
    code, numbers = Code({}), [Number(f"%a{i}", int) for i in range(1, function.__code__.co_argcount)]
    result_of(code, function, [Record(Place("%record", ()), layout), *numbers])
    code.effect("ret i32 0")
    parameters = ", ".join(["ptr %result", "ptr %exception", "ptr %record", *map(str, numbers)])
    text = "\n".join([*code.module.values(), code.text(f"i32 @kernel({parameters})")])
    module = llvm.parse_assembly(text)
    module.verify()
    has_vectors = "transpose" in code.module
    return MachineCode(optimise(module, {"kernel"}, thoroughly=not has_vectors), "kernel", {}, reusable=True)
