"""The run file: one job's output, as Parquet. docs/run-files.md describes the format."""

import json
import platform
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rltestbed.core.errors import StudyError
from rltestbed.simulation.job import Job

FORMAT_VERSION = 1
METADATA_KEY = b"rltestbed"
ROW_GROUP_BYTES = 2**23
CURVE_FIELDS = [("curve", pa.string())] + [
    (f"curve_{name}", pa.list_(kind))
    for name, kind in (("t", pa.int64()), ("mean", pa.float64()), ("m2", pa.float64()))
]

Columns = dict[str, np.ndarray]


@cache
def versions() -> dict[str, str]:
    packages = "rltestbed", "numba", "numpy", "scipy", "pyarrow"
    return {"python": platform.python_version()} | {package: version(package) for package in packages}


def write_runs(file: BinaryIO, job: Job, batches: Iterable[Columns], curves: Iterable[tuple]) -> None:
    """Row groups of runs, written as they finish, and then one row group of curves."""
    groups = _row_groups(batches)
    first = next(groups)
    schema = pa.schema([*first.schema, *CURVE_FIELDS], metadata={METADATA_KEY: json.dumps(_describe(job), default=str)})
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(file, schema, **options, **_packing(schema, first)) as writer:
        writer.write_table(_padded(first, schema))
        for group in groups:
            writer.write_table(_padded(group, schema))
        names, means, m2 = zip(*curves, strict=True)
        times = np.tile(job.setup.protocol.recorded_times(), (len(names), 1))
        lists = {"curve_t": times, "curve_mean": np.array(means), "curve_m2": np.array(m2)}
        writer.write_table(_padded(_table(lists).append_column("curve", pa.array(names)), schema))


def _packing(schema: pa.Schema, first: pa.Table) -> dict[str, Any]:
    """Compressing takes longer than writing, so it is only for lists that repeat themselves, as sparse tables do."""
    lists = {field.name: f"{field.name}.list.element" for field in schema if pa.types.is_list(field.type)}
    whole = [path for name, path in lists.items() if schema.field(name).type.value_type == pa.int64()]
    samples = {name: first[name].chunk(0).values[:10_000].to_numpy() for name in lists if name in first.column_names}
    repeating = [lists[name] for name, x in samples.items() if np.count_nonzero(x[1:] == x[:-1]) > len(x) / 2]
    return {
        "column_encoding": dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        "compression": dict.fromkeys(repeating, "lz4") or "none",
    }


def _describe(job: Job) -> dict[str, Any]:
    setup = job.setup
    protocol = asdict(setup.protocol)
    # In this format `horizon` is the run's length, and a horizon on episodes is called `stages`.
    protocol |= {"stages": protocol["horizon"], "horizon": protocol.pop("length")}
    settings = {"environment": setup.environment.recorded(), "agent": setup.agent_settings(), **protocol}
    identity = {"format": FORMAT_VERSION, "identity": setup.identity, "seed": job.seed}
    return identity | {"settings": settings, "versions": versions()}


def _row_groups(batches: Iterable[Columns]) -> Iterator[pa.Table]:
    waiting: list[Columns] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + sum(column.nbytes for column in batch.values())) > ROW_GROUP_BYTES:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(batches: list[Columns]) -> pa.Table:
    return _table({name: np.concatenate([batch[name] for batch in batches if name in batch]) for name in batches[0]})


def _table(columns: Columns) -> pa.Table:
    """An array with more axes becomes flat lists. One that covers only the first rows leaves the rest empty."""
    rows, arrays = max(map(len, columns.values())), {}
    for name, values in columns.items():
        arrays[name] = pa.array(values.ravel())
        if values.ndim > 1:
            offsets = np.minimum(np.arange(rows + 1), len(values)) * values[0].size
            arrays[name] = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), arrays[name])
    return pa.table(arrays)


def _padded(table: pa.Table, schema: pa.Schema) -> pa.Table:
    present = set(table.column_names)
    columns = [table[field.name] if field.name in present else pa.nulls(len(table), field.type) for field in schema]
    return pa.Table.from_arrays(columns, schema=schema)


class RunFile:
    """A run file, opened for reading. Any damage is reported with the file's name."""

    def __init__(self, source: Path | BinaryIO, job: Job | None = None) -> None:
        self.source = source
        try:
            self.file = pq.ParquetFile(source, page_checksum_verification=True)
            self.about: dict[str, Any] = json.loads(self.file.metadata.metadata[METADATA_KEY])
        except (OSError, ValueError, KeyError, TypeError):
            raise self._damaged() from None
        if self.about["format"] > FORMAT_VERSION:
            raise StudyError(f"{source} was written by a later release of rltestbed")
        if job and (self.about["identity"], self.about["seed"]) != (job.setup.identity, job.seed):
            raise self._damaged()

    def runs(self) -> Iterator[Columns]:
        """The runs, a row group at a time. A list column comes as a matrix, with a row for each run that has it."""
        names = [name for name in self.file.schema_arrow.names if not name.startswith("curve")]
        for group in range(self.file.num_row_groups - 1):
            table = self._read(group, names)
            yield {name: values for name in names if len(values := _to_numpy(table[name]))}

    def curves(self) -> dict[str, tuple[np.ndarray, ...]]:
        """For each curve: the times, the means over runs, and the sums of squared deviations from them."""
        table = self._read(self.file.num_row_groups - 1, [name for name, _ in CURVE_FIELDS])
        columns = [_to_numpy(column) for column in table.columns[1:]]
        return {name: tuple(column[i] for column in columns) for i, name in enumerate(table["curve"].to_pylist())}

    def _read(self, group: int, columns: list[str]) -> pa.Table:
        try:
            return self.file.read_row_group(group, columns, use_threads=False)
        except (OSError, ValueError):
            raise self._damaged() from None

    def _damaged(self) -> StudyError:
        return StudyError(f"the run file {self.source} is damaged. Delete it and run again.")


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    if not pa.types.is_list(array.type):
        return array.to_numpy(zero_copy_only=False)
    values = array.flatten().to_numpy()
    return values.reshape(-1, len(array[0])) if len(values) else values
