"""Receipts say that outputs are current. Alarms tell Snakemake when they are not."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from rltestbed.core.digests import digest
from rltestbed.core.files import write_text
from rltestbed.pipeline.layout import Layout

VERSIONED = ".md", ".csv", ".png"  # which git may put back as they were in another run


def write_receipt(layout: Layout, receipt: Path, files: Iterable[Path]) -> None:
    sums = {file.relative_to(layout.root).as_posix(): _checksum(file) for file in files if file.suffix in VERSIONED}
    write_text(receipt, json.dumps(sums))


def status(layout: Layout) -> tuple[list[str], bool]:
    """The outdated experiments, and whether the report is current.

    An experiment is outdated if it lacks a run file, a table or a receipt, or if a table or figure was altered.
    """
    since_report = _altered(layout, layout.report_receipt)

    def is_current(name: str) -> bool:
        needed: list[Path | str] = [layout.receipt(name), *layout.tables(name), *layout.run_files[name]]
        altered = _altered(layout, layout.receipt(name)) | since_report.intersection(layout.figures(name))
        return all(map(os.path.exists, needed)) and not altered

    outdated = [name for name in layout.study.experiments if not is_current(name)]
    return outdated, not outdated and not since_report and all(path.exists() for path in layout.derived())


def alarm_of(layout: Layout, experiment: str = "") -> Path:
    """An input that is newer than a rule's outputs exactly when they are out of date."""
    return Path(".snakemake", "rltestbed", digest(str(layout.report.resolve()), experiment))


def set_alarm(path: Path, ringing: bool) -> None:
    write_text(path, os.urandom(8).hex())  # Snakemake excuses a newer file whose contents are the same
    if not ringing:
        os.utime(path, (1, 1))


def _altered(layout: Layout, receipt: Path) -> set[Path]:
    sums = json.loads(receipt.read_bytes()) if receipt.exists() else {}
    return {file for name in sums if (file := layout.root / name).exists() and _checksum(file) != sums[name]}


def _checksum(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()
