"""Looks after the output folder. Only files that the pipeline wrote are ever replaced or removed."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rltestbed.core.errors import StudyError
from rltestbed.core.files import UNFINISHED, write_text
from rltestbed.pipeline.layout import Layout

MANIFEST = "manifest.json"
RUN_NAME = re.compile(r"seed\d+-[0-9a-f]{16}")
PUBLISHED = re.compile(r"(report|provenance)\.[\w.]+|(tables|figures)(/\w[^/]*){1,2}")


def read_manifest(root: Path) -> dict:
    """Which study the folder belongs to, and which of its fixed-name files are the pipeline's."""
    try:
        manifest = json.loads((root / MANIFEST).read_bytes())
        files = [name for name in manifest["files"] if PUBLISHED.fullmatch(name)]
        return {"study": manifest["study"], "files": files}
    except FileNotFoundError:
        return {"study": None, "files": []}
    except (ValueError, KeyError, TypeError):
        raise StudyError(_not_ours(root / MANIFEST)) from None


def _not_ours(path: Path) -> str:
    return f"{path} was not written by this pipeline, and would be replaced. Move it, or set another `output`."


class Folder:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.root, self.file = layout, layout.root, layout.study.source.file
        self.lock = FileLock(layout.state / "lock", thread_local=False)

    def check(self) -> None:
        """Refuse to replace another study's results, or a file of the user's."""
        manifest = read_manifest(self.root)
        owner = manifest["study"] and (self.root.resolve() / manifest["study"]).resolve()
        if owner and owner.exists() and owner != (self.file and self.file.resolve()):
            advice = f"Give {self.file or 'this study'} another `output`, or delete that folder."
            raise StudyError(f"{self.root} holds the results of {os.path.relpath(owner)}. {advice}")
        ours = set(manifest["files"])
        for path in self.layout.published():
            if self._name(path) not in ours and path.exists():
                raise StudyError(_not_ours(path))

    def take_lock(self) -> None:
        """The system frees this lock when its process dies, so a killed run leaves nothing to unlock."""
        self.layout.state.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire(blocking=False)
        except Timeout:
            raise StudyError(f"another run is writing to {self.root}. Wait for it to end.") from None

    def claim(self) -> None:
        """Files are listed before they are written, so that a crash leaves none unaccounted for."""
        self.take_lock()
        self.check()
        self._save([*read_manifest(self.root)["files"], *map(self._name, self.layout.published())])
        for folder in "runs", "tables", "figures", self.layout.state.name:
            _remove((self.root / folder).rglob(f".*{UNFINISHED}"))
        _remove(self.root.glob(f".*{UNFINISHED}"))

    def clear_experiment(self, experiment: str) -> None:
        """Remove what was derived from an earlier plan, receipt first, so that no later run can take it as current."""
        _remove(self.layout.receipt(experiment).parent.glob("*"))
        self._remove_listed(lambda name: name.split("/")[1:-1] == [experiment])
        _remove([self.layout.section(experiment), self.layout.report, self.layout.summary])

    def clear_leftovers(self) -> None:
        """Before a report. Before a full one, remove also the partial report and the removed experiments."""
        _remove(self.layout.report_receipt.parent.glob("*"))
        if self.layout.study.partial:
            return
        for receipts in (self.layout.state / "receipts").glob("*"):
            if receipts.name not in self.layout.study.experiments:
                _remove([*receipts.glob("*"), self.layout.state / "sections" / f"{receipts.name}.json"])
        current = set(map(self._name, self.layout.published()))
        for folder in {path.parent for path in self._remove_listed(lambda name: name not in current)}:
            _remove_if_empty(folder)
        self._save(current)

    def has_leftovers(self) -> bool:
        current = set(map(self._name, self.layout.published()))
        return not self.layout.study.partial and not current.issuperset(read_manifest(self.root)["files"])

    def unused_run_files(self) -> list[Path]:
        """Run files that the study no longer needs. A file must have a run file's name and contents to count."""
        from rltestbed.simulation.runfile import RunFile

        needed, unused = {path for files in self.layout.run_files.values() for path in files}, []
        for path in sorted(self.root.glob("runs/*/*/*.parquet")):
            if str(path) not in needed and RUN_NAME.fullmatch(path.stem):
                with suppress(StudyError):
                    about = RunFile(path).about
                    unused += [path] if path.stem == f"seed{about['seed']}-{about['identity']}" else []
        return unused

    def prune(self, paths: list[Path]) -> None:
        for path in paths:
            log = self.root / "logs" / "simulate" / path.relative_to(self.root / "runs").with_suffix(".log")
            for file in path, log:
                file.unlink(missing_ok=True)
                _remove_if_empty(file.parent)
                _remove_if_empty(file.parent.parent)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _remove_listed(self, chosen: Callable[[str], bool]) -> list[Path]:
        paths = [self.root / name for name in read_manifest(self.root)["files"] if chosen(name)]
        _remove(paths)
        return paths

    def _save(self, files: Iterable[str]) -> None:
        study = os.path.relpath(self.file.resolve(), self.root.resolve()) if self.file else None
        write_text(self.root / MANIFEST, json.dumps({"study": study, "files": sorted(set(files))}, indent=1) + "\n")


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
