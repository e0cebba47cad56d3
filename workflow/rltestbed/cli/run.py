"""`rltestbed run` and `rltestbed prune`."""

import gc
import re
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rltestbed.cli.init import CONFIG
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.options import plain_options
from rltestbed.pipeline.paths import PROJECT

SLURM = re.compile(r"(--profile|--executor|-e)[ =](\S*/)?slurm/?( |$)")


def add_commands(commands: Any) -> None:
    running = commands.add_parser(
        "run", help="run the study; takes Snakemake's options", add_help=False, allow_abbrev=False
    )
    running.add_argument("--configfile", "--configfiles", type=Path)
    running.add_argument("--directory", "-d", type=Path)
    running.add_argument("--workflow-profile", default="default")
    running.set_defaults(rest=[], handle=lambda o: run(o.configfile, o.directory, o.workflow_profile, o.rest))
    pruning = commands.add_parser("prune", help="delete the run files that the study no longer uses")
    pruning.add_argument("--configfile", type=Path, default=CONFIG)
    pruning.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="as given to the run, such as seeds=8"
    )
    pruning.add_argument("--dry-run", "-n", action="store_true", help="only list them")
    pruning.set_defaults(handle=lambda o: prune(o.configfile, o.config, o.dry_run))


def run(configfile: Path | None, directory: Path | None, profile: str, for_snakemake: list[str]) -> None:
    gc.set_threshold(200_000)  # importing and planning make many objects, and little garbage
    if not configfile and for_snakemake and re.fullmatch(r"[^-].*\.ya?ml", for_snakemake[0]):  # no target is YAML
        configfile, for_snakemake = Path(for_snakemake[0]), for_snakemake[1:]
    file = configfile or (directory or Path()) / CONFIG
    if not {"-h", "--help", "--version"} & set(for_snakemake):
        if not (configfile or file.exists() or any(each.startswith("configfile=") for each in for_snakemake)):
            raise StudyError(f"there is no {file} here. Write one with: rltestbed init")
        if profile == "default" and not directory and (plain := plain_options(for_snakemake)):
            if not _start_early(file, plain.config, plain.cores):
                return
        elif configfile:
            from rltestbed.config.reader import read_yaml

            read_yaml(file)  # Snakemake reads it first, and explains faults less well
    options = " ".join(["--profile", profile, *for_snakemake])
    if SLURM.search(options) and not find_spec("snakemake_executor_plugin_slurm"):
        raise StudyError("running on Slurm needs its executor: pip install 'snakemake-executor-plugin-slurm>=2.8,<2.9'")
    from snakemake.cli import main as snakemake

    users = [] if profile == "default" else [Path(profile), Path("profiles", profile)]
    profiles = [*users, PROJECT / profile, PROJECT / "profiles" / profile]
    found = next((path for path in profiles if path.exists()), profile)
    own = {
        "--snakefile": PROJECT / "Snakefile",
        "--workflow-profile": found,
        "--directory": directory,
        "--configfile": configfile,
    }
    snakemake([*for_snakemake, *(f"{option}={value}" for option, value in own.items() if value)])


def _start_early(file: Path, settings: list[str], cores: int) -> bool:
    """Plan, and start the workers, before the long import of Snakemake. Says whether there is anything to do."""
    from rltestbed.pipeline.runner import Runner
    from rltestbed.pipeline.source import overrides_of, read_source

    Runner.prepared = runner = Runner(read_source([file.absolute()], overrides_of(settings)))
    if runner.plan.outdated:
        runner.warm_up(cores)
    else:
        runner.finish()
        gc.freeze()  # so that the exit need not visit every object
    return bool(runner.plan.outdated)


def prune(configfile: Path, settings: list[str], dry_run: bool) -> None:
    from rltestbed.config.study import build_study
    from rltestbed.core.numbers import counted
    from rltestbed.pipeline.layout import Layout
    from rltestbed.pipeline.lock import take_lock
    from rltestbed.pipeline.plan import refuse_another_study
    from rltestbed.pipeline.prune import remove_run_files, unused_run_files
    from rltestbed.pipeline.source import overrides_of, read_source

    layout = Layout(build_study(read_source([configfile], overrides_of(settings)))).whole
    refuse_another_study(layout)
    with ExitStack() as held:
        if layout.root.exists() and not dry_run:
            held.callback(take_lock(layout.root).release)
        unused = unused_run_files(layout)
        size = f"{counted(len(unused), 'run file')} ({sum(path.stat().st_size for path in unused) / 1e6:,.1f} MB)"
        if dry_run:
            print(*unused, f"Would delete {size}.", sep="\n")
        else:
            remove_run_files(layout, unused)
            print(f"Deleted {size}.")
