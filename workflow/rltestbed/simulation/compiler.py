"""Compiles a loop for one combination of rule, learner and environment, and keeps the result on disk."""

import gc
import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from llvmlite import binding as llvm
from numba.core.codegen import get_host_cpu_features
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from platformdirs import user_cache_path

from rltestbed.core.digests import digest
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import is_users_file
from rltestbed.simulation.calls import LONG_ROWS, has_long_rows, make_compilable
from rltestbed.simulation.lanes import Lanes
from rltestbed.simulation.passes import WholeLoop
from rltestbed.simulation.structs import Structs, member_type

LOOP = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "nogil": True, "pipeline_class": WholeLoop}

if platform.machine() in ("x86_64", "AMD64"):
    llvm.set_option("rltestbed", "-x86-cmov-converter=false")  # or choices become branches, and chance defeats those
    if numba.config.CPU_FEATURES is None:  # single loads are quicker than a gather
        numba.config.CPU_FEATURES = f"{get_host_cpu_features()},+prefer-no-gather"

_kernels: dict[str, Callable] = {}


def compiled(loop: Any, arguments: tuple, code: str, plugin_files: list[str]) -> Callable:
    """`loop` for arguments like these. `code` fingerprints all the source that it can reach."""
    signature = tuple(map(_type_of, arguments))
    key = digest(loop.__module__, code, [each.name for each in signature], numba.__version__)
    if key not in _kernels:
        LONG_ROWS.set(any(has_long_rows(each.dtype) for each in signature if isinstance(each, Structs)))
        try:
            with _tuned():
                make_compilable(loop)
                _kernels[key] = _compile(loop, signature, key)
        except (NumbaError, UnsupportedBytecodeError) as error:
            if not plugin_files:
                raise
            raise _explained(error, plugin_files) from None
    return _kernels[key]


def _type_of(value: Any) -> Any:
    if isinstance(value, Lanes):
        return Structs(member_type(value.dtype, in_lanes=True))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return Structs(member_type(value.dtype))
    return member_type(value.dtype) if isinstance(value, np.void) else numba.typeof(value)


def _compile(loop: Any, signature: tuple, key: str) -> Callable:
    """Each kernel has a folder to itself, as Numba's index misses edits to callees and races with itself."""
    folder = Path(os.environ.get("RLTESTBED_CACHE") or user_cache_path("rltestbed")) / key
    with suppress(OSError):  # with nowhere to write, compile in every process
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")), _numba_setting("CACHE_DIR", str(folder)):
            try:
                return numba.njit(cache=True, **LOOP)(loop).compile(signature)
            except (EOFError, UnpicklingError):  # damaged, as by a power cut
                shutil.rmtree(folder)
    return numba.njit(**LOOP)(loop).compile(signature)


@contextmanager
def _tuned() -> Iterator[None]:
    """A rule's loops over its actions must be unrolled before it can be vectorised, along them or across runs."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)  # compiling makes many objects, and little garbage
    llvm.set_option("rltestbed", "-unroll-threshold=1000")
    try:
        with _numba_setting("SLP_VECTORIZE", 1):
            yield
    finally:
        llvm.set_option("rltestbed", "-unroll-threshold=300")
        gc.set_threshold(*usual)


@contextmanager
def _numba_setting(name: str, value: object) -> Iterator[None]:
    usual = getattr(numba.config, name)
    setattr(numba.config, name, value)
    try:
        yield
    finally:
        setattr(numba.config, name, usual)


def _explained(error: Exception, plugin_files: list[str]) -> StudyError:
    """Numba's account runs to pages. Its innermost cause, and its first mention of a user's file, are enough."""
    text = re.sub(r"\x1b\[[0-9;]*m|(?<=\w)_[0-9a-f]{16}\b", "", str(error))
    innermost = re.split(r"Failed in \w+ mode pipeline.*\n", text)[-1]
    cause = re.sub(r"^\s*- Resolution failure.*\n", "", innermost).strip().splitlines()[0]
    if cause.startswith("No implementation") and (call := re.search(r">>> (.*)", innermost)):
        hint = "Read a Schedule with .at(state.t)." if "Schedule" in call[1] else "Check the types."
        cause = f"there is no {call[1]}. {hint}"
    for file, line in re.findall(r'File "(.+?)", line (\d+)', text):
        if is_users_file(str(Path(file).resolve())):
            return StudyError(f"{Path(file).resolve()}, line {line}: this cannot be compiled: {cause}")
    if cause.startswith(("there is no", "Can't unify", "Cannot")):
        cause += " `choose` returns an integer, and `bootstrap` or `reward` a number."
    return StudyError(f"{' or '.join(plugin_files)}: this cannot be compiled: {cause}")
