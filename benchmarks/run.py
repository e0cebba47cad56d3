"""Runs the product beside its peers, checks that they agree, and prints the figures as Markdown.

uv run --extra benchmarks python benchmarks/run.py [PART ...]
"""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import inner_loops
import pipelines

parts = {part.__name__: part for part in pipelines.PARTS}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)} or loops; by default all")
parser.add_argument("--matching", default="", help="time only the loops whose names contain this")
options = parser.parse_args()
if unknown := set(options.parts) - {*parts, "loops"}:
    parser.error(f"there is no part '{min(unknown)}'")

print("| What | Measured |\n| --- | --- |")
for name, part in parts.items():
    if name in options.parts or not options.parts:
        part()
if "loops" in options.parts or not options.parts:
    print()
    inner_loops.main(options.matching)
