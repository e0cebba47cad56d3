"""A table of text, from a CSV file as a spreadsheet saves it or from a DataFrame. Faults name their row."""

import csv
import io
import re
import statistics
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rltestbed.core.errors import StudyError
from rltestbed.core.files import beside_study
from rltestbed.core.limits import check_limit
from rltestbed.environments.numerals import Unreadable, read_numbers

DELIMITERS = "\t;|,"  # the comma is last, as it is also found within numbers and names
HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Sheet:
    source: str
    columns: dict[str, pa.Array]  # of text, trimmed
    rows: np.ndarray  # the number or index by which the user knows each row
    labels: pa.Array  # the first column that is not empty, even if it has no heading
    delimiter: str = ""  # none, unless it is a file

    def where(self, row: int) -> str:
        return f"{self.source}, row {self.rows[row]}: "

    def fault(self, row: int | np.integer, message: str) -> StudyError:
        return StudyError(self.where(int(row)) + message)

    def names(self, column: str, required: bool = True) -> tuple[list[str], np.ndarray]:
        """The distinct texts in the order in which they appear, and each row's place among them."""
        encoded = self.columns[column].dictionary_encode()
        distinct: dict[str, int] = {}
        place = [distinct.setdefault(tidy(text), len(distinct)) for text in encoded.dictionary.to_pylist()]
        codes = np.array(place, np.int64)[encoded.indices.to_numpy()]
        if required and "" in distinct:
            raise self.fault((codes == distinct[""]).argmax(), f"its '{column}' is empty")
        return list(distinct), codes

    def numbers(self, columns: list[str], missing: Sequence[str] = ()) -> np.ndarray:
        """A row of numbers for each column, with NaN where a cell is empty or holds one of the `missing` words."""
        cells = pa.concat_arrays([self.columns[column] for column in columns])
        try:
            return read_numbers(cells, missing, self.delimiter == ";").reshape(len(columns), -1)
        except Unreadable as error:
            column, row = divmod(error.place, len(self.rows))
            text = cells[error.place].as_py()[:60]
            raise self.fault(row, f"'{text}' in column '{columns[column]}' {error.reason}") from None

    def has_a_number(self, column: str) -> bool:
        numeral = r"(?i)^([-−+($€£¥ ]*[\d.,][\d.,\pZ]*(e[-+]?\d+|/\d+)?[%)$€£¥]*|true|false|yes|no)$"
        return pc.any(pc.match_substring_regex(self.columns[column], numeral)).as_py()


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \ufeff\u200b")
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def normalised(name: str) -> str:
    """Equal for names that were probably meant as one, such as `Red.` and `red`."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s\x00-\x1f]", "", plain).rstrip(".,;") or plain


def heading(text: str) -> str:
    """`Next state` and `next_state` are one heading, and so are `Reward ($)` and `reward`."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"[(\[].*", "", text).strip(' "*:#').casefold())


def read_sheet(data: Any, is_header: Callable[[list[str]], bool] | None = None) -> Sheet:
    """From a file's name, a DataFrame, or a mapping of columns. `is_header` tells the header from a title above it."""
    if isinstance(data, str | PathLike):
        return _from_file(data, is_header)
    if not hasattr(data, "items"):
        raise StudyError("must be a CSV file's name, a DataFrame or a mapping of columns")
    if any(getattr(getattr(data, "index", None), "names", ())) and is_header:
        data = data.reset_index()
    columns = [(str(name), _as_text(name, values)) for name, values in data.items()]
    length = max((len(column) for _, column in columns), default=0)
    padded = [pa.concat_arrays([column, pa.repeat("", length - len(column))]) for _, column in columns]
    rows = np.asarray(data.index) if hasattr(data, "index") else np.arange(1, length + 1)
    return _sheet("the table", [name for name, _ in columns], padded, rows, "")


def _as_text(name: object, values: Any) -> pa.Array:
    if np.ndim(values) != 1:
        raise StudyError(f"column '{name}' must be a list of values")
    try:
        column = pa.array(values, from_pandas=True).cast(pa.string())
    except pa.ArrowException:  # of mixed types, or tuples
        column = pa.array([None if value is None or value != value else str(value) for value in values], pa.string())
    return (column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column).fill_null("")


def _from_file(name: str | PathLike, is_header: Callable[[list[str]], bool] | None) -> Sheet:
    path = beside_study(name)
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise StudyError(f"{name}, row {row}: this is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    try:
        delimiter, above, header, start = _find_header(text, is_header)
        columns, rows = _split(text[start:], delimiter, len(header), above + 2)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise StudyError(f"{name}: this is not a CSV file, or a quote is never closed ({error!s:.80})") from None
    return _sheet(str(name), header + [""] * (len(columns) - len(header)), columns, rows, delimiter)


def _find_header(text: str, is_header: Callable[[list[str]], bool] | None) -> tuple[str, int, list[str], int]:
    """The delimiter, the number of rows above the header, its cells, and where in the text the data start."""
    guesses = []
    for delimiter in DELIMITERS:
        lines = io.StringIO(text[:10_000_000])
        reader = csv.reader(iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=True)
        rows = [([cell.strip() for cell in row], lines.tell()) for row in islice(reader, HEADER_WITHIN)]
        widths = [max((i for i, cell in enumerate(row, 1) if cell), default=0) for row, _ in rows]
        for above, (row, end) in enumerate(rows):
            if is_header and is_header(row):
                return delimiter, above, row, end
        is_split = statistics.median_high([len(row) for row, _ in rows if any(row)] or [0]) > 1
        if any(widths) and (is_split or delimiter == ","):
            usual = max(statistics.median_high(filter(None, widths)), min(max(widths), 2))
            above = next(i for i, width in enumerate(widths) if width >= usual and not rows[i][0][0].startswith("# "))
            guesses.append((delimiter, above, *rows[above]))
    return guesses[0] if guesses else (",", 0, [""], len(text))


def _split(text: str, delimiter: str, width: int, first: int) -> tuple[list[pa.Array], np.ndarray]:
    """The columns, and the number of each row. Arrow reads rows of the usual width, and `csv` the few others."""
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    names = [str(i) for i in range(width)]
    table = pyarrow.csv.read_csv(
        io.BytesIO(text.encode() or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    columns, count = [column.combine_chunks() for column in table.columns], len(table) + len(uneven)
    if uneven:
        rows = [next(csv.reader([row], delimiter=delimiter, skipinitialspace=True)) for row in uneven.values()]
        columns += [pa.repeat("", len(table))] * (max(map(len, rows)) - width)
        order = np.argsort(np.append(np.delete(np.arange(count), list(uneven)), list(uneven)))
        columns = [
            pa.concat_arrays([column, pa.array([row[i] if i < len(row) else "" for row in rows])]).take(order)
            for i, column in enumerate(columns)
        ]
    return columns, first + np.arange(count)


def _sheet(source: str, header: list[str], columns: list[pa.Array], rows: np.ndarray, delimiter: str) -> Sheet:
    """Leaves out empty rows and columns, repeats of the header, and a first column with no heading: an index."""
    check_limit("outcomes or observations", len(rows))
    header = ["" if re.fullmatch(r"Unnamed: \d+", name) else " ".join(tidy(name).split()) for name in header]
    columns = [pc.utf8_trim_whitespace(column) for column in columns]
    filled = np.array([_mask(pc.not_equal(column, "")) for column in columns]).reshape(len(columns), len(rows))
    kept = filled.any(axis=0)
    if delimiter and not any(re.fullmatch(r"[\d.,-]+", name) for name in header):
        kept &= ~np.all([_mask(pc.equal(column, name)) for name, column in zip(header, columns, strict=True)], axis=0)
    if not kept.any():
        raise StudyError(f"{source} has no rows of data under a header")
    for place, name in enumerate(header):
        if name and name in header[:place]:
            raise StudyError(f"{source} has two columns called '{name}'")
        if not name and any(header[:place]) and filled[place].any():
            row = filled[place].argmax()
            hint = " Put quotes around a cell that has a comma." if delimiter == "," else ""
            text = columns[place][row].as_py()[:60]
            raise StudyError(
                f"{source}, row {rows[row]}: '{text}' is in column {place + 1}, which has no heading.{hint}"
            )
    first = columns[filled.any(axis=1).argmax()]
    named = {name: column.filter(kept) for name, column in zip(header, columns, strict=True) if name}
    return Sheet(source, named, rows[kept], first.filter(kept), delimiter)


def _mask(condition: pa.Array) -> np.ndarray:
    return condition.to_numpy(zero_copy_only=False)
