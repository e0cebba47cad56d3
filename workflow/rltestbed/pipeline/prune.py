"""Run files that a study no longer needs."""

import re
from contextlib import suppress
from pathlib import Path

from rltestbed.core.errors import StudyError
from rltestbed.pipeline.folder import remove
from rltestbed.pipeline.layout import Layout
from rltestbed.simulation.runfile import RunFile

RUN_NAME = re.compile(r"seed\d+-[0-9a-f]{16}")


def unused_run_files(layout: Layout) -> list[Path]:
    """A file must have a run file's name and contents to count."""
    needed, unused = {path for files in layout.run_files.values() for path in files}, []
    for path in sorted(layout.root.glob("runs/*/*/*.parquet")):
        if str(path) not in needed and RUN_NAME.fullmatch(path.stem):
            with suppress(StudyError):
                about = RunFile(path).about
                unused += [path] if path.stem == f"seed{about['seed']}-{about['identity']}" else []
    return unused


def remove_run_files(layout: Layout, paths: list[Path]) -> None:
    root = layout.root
    logs = [root / "logs" / "simulate" / path.relative_to(root / "runs").with_suffix(".log") for path in paths]
    remove(root, [*paths, *logs, *map(layout.reads, paths)])
