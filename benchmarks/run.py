"""Runs the product beside its peers and an earlier commit, checks that they agree, and prints Markdown tables.

    uv run --extra benchmarks python benchmarks/run.py [PART ...] > figures.md

Progress goes to standard error. The exit code is 1 if anything failed or disagreed.
"""

import argparse
import os
import re
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

PARTS = {
    "jobs": "whole_jobs",
    "large": "whole_jobs",
    "plugins": "whole_jobs",
    "agents": "whole_jobs",
    "make": "whole_jobs",
    "article": "waits",
    "study": "waits",
    "memory": "waits",
    "interfaces": "interfaces",
    "cores": "waits",
    "scale": "waits",
}
ON_REQUEST = "cores", "scale"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}. By default, all but {' and '.join(ON_REQUEST)}")
    add("--quick", action="store_true", help="a sample of each part, in about two minutes")
    add(
        "--matching", default="", type=re.compile, metavar="PATTERN", help="only these rows of jobs, agents, interfaces"
    )
    add("--ours", action="store_true", help="leave out NumPy, JAX, rlberry, the textbook loop and the earlier commit")
    add("--released", default="a7d1038", metavar="REV", help="the commit to compare with (%(default)s)")
    add("--processor", choices=["native", "avx2"], help="by default, jobs and the article run on both, given AVX-512")
    add("--rlberry", metavar="PYTHON", type=Path, help="the path of an interpreter that has rlberry-scool")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part '{min(unknown)}'")
    return options


def main() -> None:
    options = parse()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import output  # not at the top: workers import this file, and must set their variables before NumPy loads
    from bench import Bench

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench.of(options, Path(folder))
        output.paragraph(bench.description())
        for part in options.parts or [part for part in PARTS if part not in ON_REQUEST]:
            started = time.perf_counter()
            try:
                getattr(import_module(PARTS[part]), part)(bench)
            except Exception:
                output.fault(f"{part} failed: {traceback.format_exc()}")
            output.progress(f"{part} took {time.perf_counter() - started:.0f} s")
    if output.FAULTS:
        sys.exit("\n".join(["These figures cannot all be trusted:", *output.FAULTS]))


if __name__ == "__main__":
    main()
