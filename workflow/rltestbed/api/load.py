"""The pipeline's tables, read back."""

import warnings
from collections import defaultdict
from os import PathLike
from pathlib import Path

from rltestbed.analysis.tables import Tables
from rltestbed.config.study import Source
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.definitions import definitions
from rltestbed.pipeline.receipts import Manifest, checksum, checksums_in, experiment_of, read_receipts


def load(output: str | PathLike = "results", allow_outdated: bool = False) -> dict[str, Tables]:
    """The tables that the pipeline wrote to this folder, by experiment.

    It leaves out an experiment that is unfinished, and, unless `allow_outdated`, one that has changed since it ran.
    """
    root = Path(output)
    manifest = Manifest.read(root)
    finished = _finished(root, manifest)
    if not finished:
        raise StudyError(f"{root} holds no finished experiment. Run the pipeline first.")
    changed = set() if allow_outdated else {*manifest.outdated, *_edited(root, manifest)}
    if outdated := [name for name in finished if name in changed]:
        cause = f"the study has changed since {root} got its results for {', '.join(outdated)}"
        cure = "Run it again, or pass allow_outdated=True for the old numbers."
        if len(outdated) == len(finished):
            raise StudyError(f"{cause}. {cure}")
        warnings.warn(f"{cause}, which are left out. {cure}", stacklevel=2)
    written = manifest.checksums | checksums_in(read_receipts(root))
    return {name: _read(root, files, written) for name, files in finished.items() if name not in changed}


def _finished(root: Path, manifest: Manifest) -> dict[str, list[str]]:
    """The files of each experiment's tables."""
    listed: dict[str, list[str]] = defaultdict(list)
    for file in manifest.files:
        if file.startswith("tables/") and file.endswith((".csv", ".parquet")) and (name := experiment_of(file)):
            listed[name].append(file)
    return {
        name: [file for file in files if (root / file).exists()]
        for name, files in listed.items()
        if all((root / file).exists() for file in files if file.endswith(".csv"))  # a clone has no Parquet tables
    }


def _edited(root: Path, manifest: Manifest) -> list[str]:
    """The experiments that the study file now defines otherwise. A copy of the folder has no study to differ from."""
    study = manifest.study_file(root)
    if not study or manifest.folder != root.resolve().name:
        return []
    then, now = manifest.definitions, definitions(Source.read(study))
    is_same_study = not now.keys().isdisjoint(then)  # a copy may lie beside another project's config.yaml
    return [name for name in then if is_same_study and now.get(name) != then[name]]


def _read(root: Path, files: list[str], written: dict[str, str]) -> Tables:
    for file in files:
        if file in written and checksum(root / file) != written[file]:
            raise StudyError(f"{root / file} has changed since it was written. Run the pipeline to rebuild it.")
    return Tables.read((root / files[0]).parent, [Path(file).stem for file in files])
