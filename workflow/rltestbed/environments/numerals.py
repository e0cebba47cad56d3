"""Numbers as spreadsheets write them: 0.5, 0,5, 50%, 1/2, $1,200, (3) and TRUE."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

REPLACEMENTS = {
    "^(true|yes)$": "1",
    "^(false|no)$": "0",
    "[−–]": "-",
    "[\xa0\u202f\u2009'’]": " ",
    r' *[$€£¥"] *|^\+': "",
    r"^\((.*)\)$": r"-\1",
    " *%$": "e-2",
}


class Unreadable(ValueError):
    def __init__(self, place: int | np.integer, reason: str) -> None:
        self.place, self.reason = int(place), reason


def read_numbers(cells: pa.Array, missing: Sequence[str], suspect_commas: bool) -> np.ndarray:
    """All cells must use one decimal mark. Where 1,234 or 1.234 could be read both ways, it is refused."""
    cells = pc.utf8_lower(cells)
    blank = pc.is_in(cells, pa.array(["", *missing]))
    cells, given = pc.if_else(blank, None, cells), ~blank.to_numpy(zero_copy_only=False)
    if not suspect_commas:
        with suppress(pa.ArrowInvalid):
            if np.isfinite((numbers := _floats(cells))[given]).all():
                return numbers
    distinct = cells.dictionary_encode(null_encoding="encode")
    texts, place = distinct.dictionary, distinct.indices.to_numpy()
    for pattern, replacement in REPLACEMENTS.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    readings = [_read(texts, ".", ",")[place]]
    if suspect_commas or pc.any(pc.match_substring(texts, ",")).as_py():
        readings.append(_read(texts, ",", ".")[place])
    failures = [given & ~np.isfinite(numbers) for numbers in readings]
    complete = [numbers for numbers, failed in zip(readings, failures, strict=True) if not failed.any()]
    if not complete:
        if (never := np.all(failures, axis=0)).any():
            raise Unreadable(never.argmax(), "is not a number")
        raise Unreadable(min(failures, key=np.sum).argmax(), "has another decimal mark than the other numbers")
    if (differs := given & (complete[0] != complete[-1])).any():
        first = differs.argmax()
        reason = f"could be {complete[0][first]:.12g} or {complete[-1][first]:.12g}"
        raise Unreadable(first, f"{reason}. Write it with no thousands mark, or with a fourth decimal.")
    return complete[0]


def _read(texts: pa.Array, point: str, thousands: str) -> np.ndarray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ]\d{{3}})+)"
    fits = pc.match_substring_regex(texts, rf"^-?({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring(pc.replace_substring(texts, " ", ""), thousands, ""), point, ".")
    fraction = pc.extract_regex(texts, r"^(?P<above>-?\d+) */ *(?P<below>[1-9]\d*)$")
    above, below = map(_floats, fraction.flatten())
    return np.where(np.isnan(below), _floats(pc.if_else(fits, plain, None)), above / below)


def _floats(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
