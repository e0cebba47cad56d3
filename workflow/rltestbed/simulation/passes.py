"""A shorter way through Numba for the package's own code, as compiling is most of a cold run."""

from typing import Any

from numba import types
from numba.core import ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir_utils import build_definitions


@register_pass(mutates_CFG=False, analysis_only=False)
class FoldFlags(FunctionPass):
    """Replaces `argument.part.flag` by its constant value, so that a branch that cannot run is never compiled."""

    _name = "fold_flags"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code, type_of = state.func_ir, dict[str, Any]()
        for assignment in (each for block in code.blocks.values() for each in block.find_insts(ir.Assign)):
            name, value = assignment.target.name, assignment.value
            if len(code._definitions[name]) > 1:
                continue
            if isinstance(value, ir.Arg):
                type_of[name] = state.args[value.index]
            elif isinstance(value, ir.Expr) and value.op == "getattr":
                owner = type_of.get(value.value.name)
                if isinstance(flag := getattr(owner, "constants", {}).get(value.attr), bool):
                    assignment.value = ir.Const(flag, value.loc)
                elif isinstance(owner, types.Record) and value.attr in owner.fields:
                    type_of[name] = owner.typeof(value.attr)
        code._definitions = build_definitions(code.blocks)
        return True


class Lean(CompilerBase):
    """Only the passes that plain arithmetic needs: none for closures, array expressions or `with`."""

    steps = (
        untyped_passes.TranslateByteCode,
        untyped_passes.FixupArgs,
        untyped_passes.IRProcessing,
        FoldFlags,
        untyped_passes.DeadBranchPrune,
        untyped_passes.GenericRewrites,
        untyped_passes.ReconstructSSA,
        typed_passes.NopythonTypeInference,
        typed_passes.PreLowerStripPhis,
        typed_passes.IRLegalization,
        typed_passes.AnnotateTypes,
        typed_passes.NativeLowering,
        typed_passes.NoPythonBackend,
    )

    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("lean")
        for step in self.steps:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


class WholeLoop(Lean):
    """Also promises that the arguments do not overlap, which the vectoriser cannot see for itself."""

    def define_pipelines(self) -> list[PassManager]:
        self.state.flags.noalias = True
        return super().define_pipelines()


class Fragment(JITCodeLibrary):
    """Code that is optimised only within a whole loop. Optimised alone, it would not vectorise across runs."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None: ...

    def _finalize_final_module(self) -> None:
        self._finalized = True
