"""`rltestbed run` and `rltestbed prune`."""

from pathlib import Path
from typing import Any

from rltestbed.cli.init import CONFIG
from rltestbed.config.reader import read_yaml
from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError
from rltestbed.core.numbers import counted
from rltestbed.pipeline.folder import Folder
from rltestbed.pipeline.layout import PROJECT, Layout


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
    from snakemake.cli import main as snakemake

    file = configfile or (directory or Path()) / CONFIG
    if not {"-h", "--help", "--version"} & set(for_snakemake):
        if not (configfile or file.exists() or any(each.startswith("configfile=") for each in for_snakemake)):
            raise StudyError(f"there is no {file} here. Write one with: rltestbed init")
        if configfile:
            read_yaml(file)  # Snakemake reads it first, and explains faults less well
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


def prune(configfile: Path, settings: list[str], dry_run: bool) -> None:
    from snakemake.cli import parse_config

    overrides = parse_config(settings) | {"only": []}
    file = Path(str(overrides.pop("configfile", configfile)))
    layout = Layout(build_study(Source.read(file, overrides)))
    folder = Folder(layout)
    folder.check()
    if layout.root.exists():
        folder.take_lock()
    unused = folder.unused_run_files()
    size = f"{counted(len(unused), 'run file')} ({sum(path.stat().st_size for path in unused) / 1e6:,.1f} MB)"
    if dry_run:
        print(*unused, f"Would delete {size}.", sep="\n")
    else:
        folder.prune(unused)
        print(f"Deleted {size}.")
