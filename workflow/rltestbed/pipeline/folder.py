"""Changes to the output folder. Only what the pipeline wrote is ever removed: an edited file is moved aside."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from rltestbed.core.errors import StudyError
from rltestbed.core.files import UNFINISHED
from rltestbed.pipeline.plan import Plan, is_missing_or_truncated
from rltestbed.pipeline.receipts import (
    PUBLISHED,
    STATE,
    Manifest,
    checksum,
    checksums_in,
    experiment_of,
    read_receipts,
)

COMMITTED = ".md", ".csv", ".png"
TEXT = ".md", ".csv", ".tex", ".html", ".json"


def clear(plan: Plan) -> list[Path]:
    """Remove all that is outdated before any job runs, so that even a failed run leaves no old number beside a new one.

    The caller holds the lock. Returns the new places of the edited files.
    """
    root, manifest, file = plan.root, plan.manifest, plan.layout.study.source.file
    if (Manifest.read(root), read_receipts(root)) != (manifest, plan.receipts):
        raise StudyError(f"another run wrote to {root} while this one was starting. Run it again.")
    names = {*plan.leftovers, *(name for step in plan.outdated for name in (step.receipt, *step.files))}
    kept = keep_edits(root, names)
    remove(root, [*(root / name for name in sorted(names)), *map(Path, filter(is_missing_or_truncated, plan.runs))])
    remove(root, map(Path, plan.stale_runs.intersection(plan.runs)))
    for experiment in {experiment_of(name) for name in plan.leftovers} - {None, *plan.layout.study.experiments}:
        remove(root, [plan.layout.section(str(experiment))])
    remove_unfinished(root)
    Manifest(  # files are listed before they are written, so that a crash leaves none unaccounted for
        study=Path(os.path.relpath(file.resolve(), root.resolve())).as_posix() if file else None,
        folder=root.resolve().name,
        definitions=plan.definitions,
        files=sorted(plan.published | set(manifest.files) - names),
        checksums={name: value for name, value in manifest.checksums.items() if name not in names},
        outdated=plan.outdated_others,
    ).write(root)
    return kept


def keep_edits(root: Path, names: Iterable[str]) -> list[Path]:
    """Move those of these files that are not as the pipeline wrote them to a new folder, and return their places."""
    records = checksums_in(read_receipts(root)), Manifest.read(root).checksums

    def is_edited(name: str) -> bool:
        written = [record[name] for record in records if name in record]
        return checksum(root / name) not in written if written else name.endswith(TEXT)

    present = [name for name in sorted(names) if PUBLISHED.fullmatch(name) and (root / name).is_file()]
    edited = [name for name in present if (root / name).stat().st_size and is_edited(name)]
    folders = (root / "edited" / f"{time.strftime('%Y-%m-%d')}-{number}" for number in count(1))
    folder = next(folder for folder in folders if not folder.exists())
    for name in edited:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).rename(folder / name)
    return [folder / name for name in edited]


def record_checksums(root: Path) -> None:
    """Copy the checksums of the files that get committed into the manifest, which travels with them."""
    manifest = Manifest.read(root)
    written = manifest.checksums | checksums_in(read_receipts(root))
    manifest.checksums = {
        name: written[name] for name in manifest.files if name in written and name.endswith(COMMITTED)
    }
    manifest.write(root)


def remove_unfinished(root: Path) -> None:
    """Remove what a killed job was writing."""
    remove(root, root.glob(f".*{UNFINISHED}"))
    for folder in "runs", "tables", "figures", STATE:
        remove(root, (root / folder).rglob(f".*{UNFINISHED}"))


def remove(root: Path, files: Iterable[Path]) -> None:
    """Remove these files, and the folders that this leaves empty."""
    for file in list(files):
        with suppress(FileNotFoundError):
            file.unlink()
            for folder in file.relative_to(root).parents[:-2]:
                with suppress(OSError):
                    (root / folder).rmdir()
