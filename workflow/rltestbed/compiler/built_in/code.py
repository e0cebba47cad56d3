"""The text of an LLVM module, as it is being written."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

LLVM_TYPES = {bool: "i1", int: "i64", np.uint64: "i64", float: "double"}


@dataclass(frozen=True, slots=True)
class Number:
    """A value known only at run time: one that all runs share, or a vector with a lane for each run."""

    name: str
    kind: type
    lanes: int = 1

    @property
    def type(self) -> str:
        return vector(LLVM_TYPES[self.kind], self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def vector(item: str, lanes: int) -> str:
    return item if lanes == 1 else f"<{lanes} x {item}>"


@dataclass(eq=False)
class Block:
    """A basic block: instructions that run in order, and end in a jump."""

    number: int
    lines: list[str] = field(default_factory=list)
    known: dict[Any, Any] = field(default_factory=dict)  # results so far, by instruction or by constant place
    loaded: dict[Any, Any] = field(default_factory=dict)  # what memory is known to hold, by place

    @property
    def label(self) -> str:
        return f"b{self.number}"


class Code:
    """One function. `module` has the declarations, tables and functions that it shares with others, by name."""

    def __init__(self, module: dict[str, str]) -> None:
        self.module, self.numbers = module, itertools.count()
        self.blocks = [Block(next(self.numbers))]
        self.block = self.blocks[0]
        self.length = 0  # in instructions
        self.size = 0  # the same, but for those that are mostly skipped
        self.lanes = self.group_size = 1  # they differ while a group's runs go one by one
        self.lane: Any = 0  # and then this is whose turn it is
        self.mask: Any = True  # the lanes to which the present statement applies
        self.wanted: Any = True  # the lanes that have a run, rather than padding
        self.slots: list[str] = []

    def effect(self, instruction: str) -> None:
        """Write an instruction that has no result."""
        self.block.lines.append(instruction)
        self.length, self.size = self.length + 1, self.size + 1

    def fresh(self, instruction: str) -> str:
        """Write an instruction, and return the name of its result."""
        self.effect(f"{(name := f'%v{next(self.numbers)}')} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        """The same for one whose result depends only on its operands, and so is reused."""
        if instruction not in self.block.known:
            self.block.known[instruction] = self.fresh(instruction)
        return self.block.known[instruction]

    def slot(self, of_type: str) -> str:
        """Room on the stack. LLVM keeps it in registers if it can."""
        self.slots.append(f"{(name := f'%v{next(self.numbers)}')} = alloca {of_type}, align 64")
        return name

    def call(self, name: str, returns: str, *arguments: Number, flags: str = "") -> str:
        types = ", ".join(each.type for each in arguments)
        self.module.setdefault(name, f"declare {returns} @{name}({types}) nounwind willreturn memory(none)")
        return self.pure(f"call {flags} {returns} @{name}({', '.join(map(str, arguments))})")

    def begin(self, after: Block, remembers: bool = True) -> Block:
        """Go on in a new block, which can be reached only through `after`."""
        self.block = Block(next(self.numbers), [], dict(after.known), dict(after.loaded) if remembers else {})
        self.blocks.append(self.block)
        return self.block

    @contextmanager
    def masked(self, mask: Any) -> Iterator[None]:
        usual, self.mask = self.mask, mask
        yield
        self.mask = usual

    @contextmanager
    def elsewhere(self, block: Block) -> Iterator[None]:
        """Add to an earlier block, which must not yet have its jump."""
        usual, size, self.block = self.block, self.size, block
        with self.masked(True):
            yield
        self.block, self.size = usual, size

    def text(self, head: str) -> str:
        self.blocks[0].lines[:0] = self.slots
        body = "\n".join(f"{block.label}:\n" + "\n".join(block.lines) for block in self.blocks)
        return f"define {head} {{\n{body}\n}}"
