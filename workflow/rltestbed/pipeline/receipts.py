"""The records of an output folder: a receipt for each finished step, and a manifest of the pipeline's files."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from rltestbed.core.digests import file_digest
from rltestbed.core.errors import StudyError
from rltestbed.core.files import write_text

STATE, MANIFEST = ".rltestbed", "manifest.json"
PUBLISHED = re.compile(r"(report|provenance)\.[\w.]+|(tables|figures)(/\w[^/]*){1,2}")


class Step(NamedTuple):
    """A job that follows the simulations. Its files are named from the output folder."""

    receipt: str
    key: str  # a fingerprint of all that its files depend on
    files: tuple[str, ...]


class Receipt(NamedTuple):
    key: str
    checksums: dict[str, str]


def checksum(file: Path) -> str | None:
    with suppress(FileNotFoundError):
        return file_digest(file)
    return None


def write_receipt(root: Path, step: Step) -> None:
    checksums = {name: checksum(root / name) for name in step.files}
    write_text(root / step.receipt, json.dumps({"key": step.key, "checksums": checksums}))


def read_receipts(root: Path) -> dict[str, Receipt]:
    """A damaged receipt counts as none, so that its step runs again."""
    receipts = {}
    for path in [*root.glob(f"{STATE}/report*.json"), *root.glob(f"{STATE}/receipts/*/*.json")]:
        with suppress(ValueError, TypeError, FileNotFoundError):
            receipts[path.relative_to(root).as_posix()] = Receipt(**json.loads(path.read_bytes()))
    return receipts


def checksums_in(receipts: dict[str, Receipt]) -> dict[str, str]:
    return {name: value for receipt in receipts.values() for name, value in receipt.checksums.items()}


@dataclass
class Manifest:
    """It is committed with the report, so that a clone, which has no receipts, knows which files are the pipeline's."""

    study: str | None = None  # the file that the folder belongs to
    folder: str | None = None  # its own name, which tells it from a copy beside it
    definitions: dict[str, str] = field(default_factory=dict)  # a fingerprint of each experiment in that file
    files: list[str] = field(default_factory=list)  # those with fixed names, which a user's file could also have
    checksums: dict[str, str] = field(default_factory=dict)  # of the kinds of file that are committed
    outdated: list[str] = field(default_factory=list)  # experiments that have changed, and that `only` left out

    @classmethod
    def read(cls, root: Path) -> "Manifest":
        try:
            data = json.loads((root / MANIFEST).read_bytes())
            return cls(**data | {"files": [name for name in data["files"] if PUBLISHED.fullmatch(name)]})
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError):
            raise not_ours(root / MANIFEST) from None

    def study_file(self, root: Path) -> Path | None:
        """If it still exists."""
        return file if self.study and (file := (root.resolve() / self.study).resolve()).exists() else None

    def write(self, root: Path) -> None:
        write_text(root / MANIFEST, json.dumps(asdict(self), indent=1) + "\n")


def not_ours(path: Path) -> StudyError:
    advice = "Move it, or set another `output`."
    return StudyError(f"{path} was not written by this pipeline, and would be replaced. {advice}")


def experiment_of(name: str) -> str | None:
    """The experiment to which a table, a figure or a receipt belongs."""
    folders = name.removeprefix(f"{STATE}/").split("/")[:-1]
    return folders[1] if len(folders) == 2 else None
