"""What a run has to do, by comparing the output folder with the study. It writes nothing."""

import os
from pathlib import Path

from rltestbed.core.errors import StudyError
from rltestbed.core.identity import reads_changed
from rltestbed.pipeline.definitions import definitions
from rltestbed.pipeline.layout import Layout, appendix_parts
from rltestbed.pipeline.receipts import PUBLISHED, Manifest, Step, checksum, experiment_of, not_ours, read_receipts

PARQUET_ENDING = b"PAR1"


class Plan:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.root = layout, layout.root
        self.manifest, self.receipts = Manifest.read(self.root), read_receipts(self.root)
        whole, chosen = layout.whole, layout.study.experiments
        self.stale_runs, self.stale_steps = _with_changed_reads(whole)
        others = [name for name in whole.study.experiments if name not in chosen]
        # An experiment that `only` leaves out is never touched. If it is outdated, no report or summary shows it.
        self.outdated_others = [name for name in others if not all(map(self._is_current, whole.steps(name).values()))]
        self.reports = [layout, whole] if layout.study.partial and not self.outdated_others else [layout]
        self.steps = [*layout.experiment_steps, *(each.report_step for each in self.reports)]
        self.published = {name for step in self.steps for name in step.files if PUBLISHED.fullmatch(name)}
        self._refuse_others_files()

        planned = {*self.published, *(step.receipt for step in self.steps)}
        known = [*self.manifest.files, *self.receipts]
        self.leftovers = [name for name in known if name not in planned and experiment_of(name) not in others]
        self.runs = {
            path: job
            for files in layout.run_files.values()
            for path, job in files.items()
            if path in self.stale_runs or is_missing_or_truncated(path)
        }
        self.outdated = {step for step in self.steps if not self._is_current(step)}
        for name in chosen:
            if not self.runs.keys().isdisjoint(layout.run_files[name]):
                self.outdated.add(layout.steps(name)["tables"])
        self.definitions, manifest = definitions(layout.study.source), self.manifest
        recorded = manifest.folder, manifest.definitions, manifest.outdated
        manifest_is_current = recorded == (self.root.resolve().name, self.definitions, self.outdated_others)
        if self.leftovers or not manifest_is_current or not self.outdated.isdisjoint(layout.experiment_steps):
            self.outdated.update(each.report_step for each in self.reports)
        self.to_write = {*self.runs, *map(str, layout.files(*self.outdated))}

    def _is_current(self, step: Step) -> bool:
        receipt = self.receipts.get(step.receipt)
        if not receipt or receipt.key != step.key or step in self.stale_steps:
            return False
        return receipt.checksums == {name: checksum(self.root / name) for name in step.files}

    def _refuse_others_files(self) -> None:
        refuse_another_study(self.layout)
        for name in sorted(self.published.difference(self.manifest.files)):
            if (self.root / name).exists():
                raise not_ours(self.root / name)


def _with_changed_reads(layout: Layout) -> tuple[set[str], set[Step]]:
    """The run files and steps for which users' code read something that has changed since."""
    runs: set[str] = set()
    steps: set[Step] = set()
    for name, experiment in layout.study.experiments.items():
        own, appendix = layout.steps(name), appendix_parts(experiment)
        for path, job in layout.run_files[name].items():
            if job.setup.plugin_files() and reads_changed(layout.reads(path), *job.setup.parts):
                runs.add(path)
                steps.update(own.values())
        with_appendix = own["tables"], own["section"]
        if any(reads_changed(layout.reads(layout.root / step.receipt), *appendix) for step in with_appendix):
            steps.update(with_appendix)
    return runs, steps


def refuse_another_study(layout: Layout) -> None:
    root, file = layout.root, layout.study.source.file
    owner = Manifest.read(root).study_file(root)
    if owner and owner != (file and file.resolve()):
        advice = f"Give {file or 'this study'} another `output`, or delete that folder."
        raise StudyError(f"{root} holds the results of {os.path.relpath(owner)}. {advice}")


def is_missing_or_truncated(run_file: str) -> bool:
    """Other damage is found by the file's own checksums, when it is read."""
    try:
        with Path(run_file).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - len(PARQUET_ENDING), 0))
            return file.read() != PARQUET_ENDING
    except FileNotFoundError:
        return True
