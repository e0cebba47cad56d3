"""The pipeline's tables, read back."""

from os import PathLike
from pathlib import Path, PurePath

from rltestbed.analysis.tables import Tables
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.folder import read_manifest


def load(output: str | PathLike = "results") -> dict[str, Tables]:
    """The tables that the pipeline wrote to this folder, by experiment."""
    root = Path(output)
    listed: dict[str, list[str]] = {}
    for path in map(PurePath, read_manifest(root)["files"]):
        if path.parts[0] == "tables" and len(path.parts) == 3 and (root / path).exists():
            listed.setdefault(path.parts[1], []).append(path.stem)
    finished = [name for name in listed if "claims" in listed[name]]  # which is written last
    if not finished:
        raise StudyError(f"{root} holds no finished experiment. Run the pipeline first.")
    return {name: Tables.read(root / "tables" / name, listed[name]) for name in finished}
