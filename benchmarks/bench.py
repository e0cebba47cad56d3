"""What all parts share: the commits to compare, the kinds of processor, and the options."""

import argparse
import compileall
import io
import platform
import re
import subprocess
import zipfile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import psutil
from llvmlite.binding import get_host_cpu_name

PROJECT = Path(__file__).resolve().parents[1]
OURS, RELEASED = "Ours", "Released"
Variables = dict[str, str]


class Bench(NamedTuple):
    commits: dict[str, Path]
    processors: dict[str, Variables]
    folder: Path  # deleted at the end
    quick: bool
    peers: bool
    matching: re.Pattern
    rlberry: Path | None

    @classmethod
    def of(cls, options: argparse.Namespace, folder: Path) -> Self:
        commits = {OURS: PROJECT} | ({} if options.ours else {RELEASED: export(options.released, folder / "released")})
        for tree in commits.values():
            compileall.compile_dir(tree / "workflow", quiet=2)  # as installing does
        kinds = processors(options.processor)
        return cls(commits, kinds, folder, options.quick, not options.ours, options.matching, options.rlberry)

    def first_processor(self) -> tuple[str, Variables]:
        return next(iter(self.processors.items()))

    def each_processor(self) -> list[tuple[str, Variables]]:
        return list(self.processors.items())[: 1 if self.quick else None]

    def description(self) -> str:
        machine = f"{psutil.cpu_count()} cores ({get_host_cpu_name()}), {platform.system()}"
        measured = f"Measured on {machine} and Python {platform.python_version()}. Each ratio is from one run."
        return measured + " This is the quick form: a sample, at small sizes." * self.quick


def export(revision: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", PROJECT, "archive", "--format=zip", revision])
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder


def processors(wanted: str | None) -> dict[str, Variables]:
    """For each kind of processor, the variables that hold every library to it."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    wide = [name for name in found if name.startswith(("AVX512", "X86_V4"))]
    if not wide:
        return {"this processor": {}}
    avx2 = {
        "NUMBA_CPU_NAME": "x86-64-v3",
        "NUMBA_CPU_FEATURES": "+avx2,+fma,+prefer-no-gather",  # the released commit adds the last only if this is unset
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
        "NPY_DISABLE_CPU_FEATURES": " ".join(wide),
        "OPENBLAS_CORETYPE": "Haswell",
        "ARROW_USER_SIMD_LEVEL": "AVX2",
    }
    return ({} if wanted == "avx2" else {"AVX-512": {}}) | ({} if wanted == "native" else {"AVX2": avx2})
