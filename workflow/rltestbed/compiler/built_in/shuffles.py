"""Moves numbers between the lanes of vectors, and out of them."""

from collections.abc import Iterator
from typing import Any

from rltestbed.compiler.built_in.arithmetic import cast
from rltestbed.compiler.built_in.code import Code, vector


def offsets_by_lane(code: Code, offset: Any) -> list[str]:
    """The lanes' offsets leave their vector in pairs. A batch, and a table that its runs share, are far below 4 GB."""
    x = cast(code, offset, int)
    if x.lanes == 1:
        return [x.name]
    narrow, paired = vector("i32", x.lanes), vector("i64", x.lanes // 2)
    packed = code.pure(f"bitcast {narrow} {code.pure(f'trunc {x} to {narrow}')} to {paired}")
    pairs = [code.pure(f"extractelement {paired} {_kept(code, paired, packed)}, i64 {i}") for i in range(x.lanes // 2)]
    return [code.pure(half) for pair in pairs for half in (f"and i64 {pair}, {2**32 - 1}", f"lshr i64 {pair}, 32")]


def columns(code: Code, rows: list[str], count: int) -> Iterator[str]:
    """Transposes rows of four or two floats, eight floats at a time."""
    even, odd = (_joined(code, rows[first::2], count, 8) for first in (0, 1))
    for column in range(count):
        picks = [i + column % 2 + side for i in range(0, 8, 2) for side in (0, 8)]
        parts = [_kept(code, "<8 x double>", shuffled(code, a, b, 8, picks)) for a, b in zip(even, odd, strict=True)]
        if count == 4:  # these hold two columns, two floats of each by turns
            picks = [i + column // 2 * 2 + side for i in range(0, 16, 4) for side in (0, 1)]
            parts = [shuffled(code, a, b, 8, picks) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        yield from _joined(code, parts, 8, len(rows))


def _kept(code: Code, of_type: str, name: str) -> str:
    """The same value. LLVM will not merge what makes it with what uses it, which here would take more instructions."""
    return code.pure(f"freeze {of_type} {name}")


def shuffled(code: Code, a: str, b: str, length: int, picks: Any) -> str:
    """The floats at these positions in two vectors, taken as one."""
    whole, order = f"<{length} x double>", ", ".join(f"i32 {pick}" for pick in picks)
    return code.pure(f"shufflevector {whole} {a}, {whole} {b}, <{len(picks)} x i32> <{order}>")


def _joined(code: Code, parts: list[str], length: int, wanted: int) -> list[str]:
    """Vectors of this length, put end to end until they have the wanted one."""
    while length < wanted:
        parts = [shuffled(code, parts[i], parts[i + 1], length, range(2 * length)) for i in range(0, len(parts), 2)]
        length *= 2
    return parts
