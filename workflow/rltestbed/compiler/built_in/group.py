"""The runs that advance together. Meanwhile their own numbers are copies, in registers or on the stack."""

from dataclasses import dataclass, field

from rltestbed.compiler.built_in.code import Block, Code, Number
from rltestbed.compiler.built_in.memory import Place

TRANSPOSE = """define void @transpose(ptr %to, ptr %from, i64 %rows, i64 %columns) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %row = udiv i64 %i, %columns
  %column = urem i64 %i, %columns
  %before = mul i64 %column, %rows
  %j = add i64 %before, %row
  %source = getelementptr i64, ptr %from, i64 %i
  %target = getelementptr i64, ptr %to, i64 %j
  %word = load i64, ptr %source
  store i64 %word, ptr %target
  %next = add i64 %i, 1
  %size = mul i64 %rows, %columns
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %done
done:
  ret void
}"""


@dataclass(eq=False)
class Group:
    first: Number  # the index of its first run
    before: Block  # where the copies are made
    records: dict[tuple, Place] = field(default_factory=dict)
    transposed: dict[str, str] = field(default_factory=dict)  # for records' base, the same with their words interleaved
    copies: dict[tuple, Place] = field(default_factory=dict)
    returns: list[str] = field(default_factory=list)  # instructions that put it all back, last first

    def records_in(self, code: Code, array: Place, size: int) -> Place:
        """The place of the first run's record, in an array with one of this size for each run."""
        if array.path not in self.records:
            with code.elsewhere(self.before):
                base = code.pure(f"getelementptr [{size} x i8], ptr {array.base}, {self.first}")
                self.records[array.path], self.transposed[base] = Place(base, array.path), base
                if code.group_size > 1:
                    code.module["transpose"], words = TRANSPOSE, size // 8
                    self.transposed[base] = slot = code.slot(f"[{size * code.group_size} x i8]")
                    code.effect(f"call void @transpose(ptr {slot}, ptr {base}, i64 {code.group_size}, i64 {words})")
                    self.returns.append(
                        f"call void @transpose(ptr {base}, ptr {slot}, i64 {words}, i64 {code.group_size})"
                    )
        return self.records[array.path]

    def copy_of(self, code: Code, original: Place, words: int) -> Place:
        """Scratch space has one copy, whichever record it is in, and that is neither filled nor put back."""
        is_scratch = original.base not in self.transposed
        path = original.path[-1:] if is_scratch else original.path
        if path not in self.copies:
            slot, size = code.slot(f"[{words * code.group_size} x i64]"), 8 * words * code.group_size
            self.copies[path] = Place(slot, ("copy", *path), interleaved=True)
            if not is_scratch:
                with code.elsewhere(self.before):
                    base, shift = self.transposed[original.base], original.shift * code.group_size
                    source = code.pure(f"getelementptr i8, ptr {base}, i64 {shift}")
                    code.module["memcpy"] = "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)"
                    code.effect(f"call void @llvm.memcpy.p0.p0.i64(ptr {slot}, ptr {source}, i64 {size}, i1 false)")
                self.returns.append(f"call void @llvm.memcpy.p0.p0.i64(ptr {source}, ptr {slot}, i64 {size}, i1 false)")
        return self.copies[path]

    def put_back(self, code: Code) -> None:
        for instruction in reversed(self.returns):
            code.effect(instruction)
