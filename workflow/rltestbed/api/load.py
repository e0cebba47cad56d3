"""The pipeline's tables, read back."""

from collections import defaultdict
from os import PathLike
from pathlib import Path

from rltestbed.analysis.tables import Tables
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.receipts import Manifest, checksum, checksums_in, experiment_of, read_receipts


def load(output: str | PathLike = "results") -> dict[str, Tables]:
    """The tables that the pipeline wrote to this folder, by experiment.

    It leaves out an experiment that the last run did not finish, or found to be out of date and left alone (`only`).
    """
    root = Path(output)
    manifest = Manifest.read(root)
    written = manifest.checksums | checksums_in(read_receipts(root))
    listed: dict[str, list[Path]] = defaultdict(list)
    for name in manifest.files:
        experiment = experiment_of(name)
        is_table = name.startswith("tables/") and name.endswith((".csv", ".parquet"))
        if is_table and experiment and experiment not in manifest.outdated:
            listed[experiment].append(Path(name))
            if name in written and checksum(root / name) not in (written[name], None):
                raise StudyError(f"{root / name} has changed since it was written. Run the pipeline to rebuild it.")
    found = {
        experiment: Tables.read(root / "tables" / experiment, [path.stem for path in paths if (root / path).exists()])
        for experiment, paths in listed.items()
        if all((root / path).exists() for path in paths if path.suffix == ".csv")  # a clone has no Parquet tables
    }
    if not found:
        raise StudyError(f"{root} holds no finished experiment. Run the pipeline first.")
    return found
