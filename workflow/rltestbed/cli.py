"""The `rltestbed` command."""

import argparse
import json
import sys
from pathlib import Path

from rltestbed.config.reader import read_yaml
from rltestbed.config.study import Source, build_study
from rltestbed.core.digests import PACKAGE
from rltestbed.core.errors import StudyError
from rltestbed.core.numbers import counted
from rltestbed.pipeline.folder import Folder
from rltestbed.pipeline.layout import PROJECT, Layout

CONFIG = Path("config.yaml")
SCHEMA = Path("config.schema.json")
DEFAULT_STUDY = PROJECT / ("config.yaml" if (PROJECT / "config.yaml").exists() else "default-study.yaml")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="rltestbed", description="Run studies of exploration in bandits and MDPs.")
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser("init", help="write a small config.yaml to start from")
    starting.add_argument("--default-study", action="store_true", help="write the full default study instead")
    running = commands.add_parser(
        "run", help="run the study; takes Snakemake's options", add_help=False, allow_abbrev=False
    )
    running.add_argument("--configfile", "--configfiles", type=Path)
    running.add_argument("--directory", "-d", type=Path)
    running.add_argument("--workflow-profile", default="default")
    pruning = commands.add_parser("prune", help="delete the run files that the study no longer uses")
    pruning.add_argument("--configfile", type=Path, default=CONFIG)
    pruning.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="as given to the run, such as seeds=8"
    )
    pruning.add_argument("--dry-run", "-n", action="store_true", help="only list them")
    commands.add_parser("schema", help="print the config's JSON Schema")
    options, for_snakemake = parser.parse_known_args(arguments)
    if for_snakemake and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(for_snakemake)}")
    try:
        match options.command:
            case "init":
                init(options.default_study)
            case "run":
                run(options.configfile, options.directory, options.workflow_profile, for_snakemake)
            case "prune":
                prune(options.configfile, options.config, options.dry_run)
            case "schema":
                print(schema_text(), end="")
    except (StudyError, OSError) as error:
        sys.exit(f"Error: {error}")


def schema_text() -> str:
    from rltestbed.config.schema import json_schema

    return json.dumps(json_schema(), indent=1, ensure_ascii=False) + "\n"


def init(default_study: bool) -> None:
    if CONFIG.exists():
        raise StudyError(f"{CONFIG} exists already, and is left as it is")
    text = (DEFAULT_STUDY if default_study else PACKAGE / "starter.yaml").read_text(encoding="utf-8")
    CONFIG.write_text(text.replace(f"workflow/{SCHEMA}", str(SCHEMA)), encoding="utf-8")
    if not SCHEMA.exists():
        SCHEMA.write_text(schema_text(), encoding="utf-8")
    print(f"Wrote {CONFIG}. Run it with: rltestbed run")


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
