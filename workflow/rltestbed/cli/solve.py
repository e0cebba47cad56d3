"""`rltestbed solve`."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.files import study_in

if TYPE_CHECKING:
    from rltestbed.api.solve import Solution

EXAMPLES = """examples:
  rltestbed solve machine.csv --discount 0.95
  rltestbed solve config.yaml --experiment cliff --plot cliff.png
  rltestbed solve river_swim version=osband --horizon 20
  rltestbed solve gambler goal=100 --plugin gambler.py --discount 1"""


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "solve",
        help="print an MDP's exact values and policy",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="rltestbed solve [PROBLEM] [KEY=VALUE ...] [options]",
    )
    what = "a study or environment in YAML, a .csv or .npz file, or a kind (default: config.yaml)"
    parser.add_argument("problem", nargs="?", default="config.yaml", metavar="PROBLEM", help=what)
    parser.add_argument("--experiment", "-e", help="which of a study's MDPs")
    parser.add_argument("--discount", help="in place of the experiment's")
    parser.add_argument("--horizon", help="the most steps in an episode")
    parser.add_argument("--policy", help="evaluate this policy: 'uniform', or a CSV file")
    parser.add_argument("--plugin", action="append", default=[], type=Path, help="a file that defines the kind")
    parser.add_argument("--q", action="store_true", help="print the Q-values too")
    parser.add_argument("--csv", action="store_true", help="print CSV, with every digit")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="save a figure, such as values.png or values.pdf")
    parser.set_defaults(rest=[], handle=run)


def run(options: argparse.Namespace) -> None:
    if options.plot and options.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise StudyError("--plot takes a .png, .pdf or .svg file")
    solution = _solution(options)
    if options.plot:
        solution.plot().savefig(options.plot)
    table = solution.summary().join(solution.q.add_prefix("Q ")) if options.q else solution.summary()
    if options.csv:
        text = table.to_csv(lineterminator="\n")
    else:
        rows = table.reset_index().to_string(index=False, na_rep="", float_format="{:.7g}".format)
        text = f"{solution.heading()}\n\n{rows}\n"
    with suppress(BrokenPipeError):  # as under `| head`
        sys.stdout.buffer.write(text.encode())  # UTF-8 in any locale, as files are read
        sys.stdout.flush()


def _solution(options: argparse.Namespace) -> "Solution":
    from rltestbed.api.solve import solve
    from rltestbed.config.reader import read_yaml
    from rltestbed.config.study import Source
    from rltestbed.config.vary import path_of, with_value
    from rltestbed.core.settings import one_or_many

    problem, settings = options.problem, options.rest
    if "=" in problem and not Path(problem).exists():
        problem, settings = "config.yaml", [problem, *settings]
    path, plugins, keys = Path(problem), [plugin.absolute() for plugin in options.plugin], dict[str, Any]()
    source, place = Source({}, {}), tuple[str, ...]()
    if path.suffix.lower() in (".yaml", ".yml"):
        source = Source(read_yaml(path), {}, path)
        with source.located():
            place, keys = _experiment(source.data, options.experiment)
        listed = source.data.get("plugins")
        plugins += [path.parent.absolute() / Path(each).expanduser() for each in one_or_many(listed or [])]
    elif path.suffix or path.is_file():
        keys = {"environment": {"kind": "mdp", "file" if path.suffix.lower() == ".npz" else "transitions": problem}}
    else:
        keys = {"environment": {"kind": problem}}
    chosen = {path_of(key): value for key, value in map(_setting, settings)}
    for key_path, value in chosen.items():
        keys = with_value(keys, key_path, value)
    given = {key: getattr(options, key) or keys.get(key) for key in ("discount", "horizon")}
    for key in keys.get("vary") or {}:
        if (
            key not in ("steps", "episodes")
            and path_of(key) not in chosen
            and not (key in given and getattr(options, key))
        ):
            how = f"--{key} VALUE" if key in given else f"{key}=VALUE"
            raise StudyError(f"the experiment varies {key}. Choose a value, with {how}")
    policy = options.policy if options.policy in (None, "uniform") else Path(options.policy).absolute()
    with source.located(), under(*place), study_in(path.parent if source.file else Path()):
        return solve(keys["environment"], **given, policy=policy, plugins=plugins)


def _experiment(study: dict, name: str | None) -> tuple[tuple, dict]:
    """Where in the file the problem is, and its keys. A file may also hold just one experiment or environment."""
    place: tuple[str, ...]
    if not isinstance(experiments := study.get("experiments"), dict):
        settings = {key: study[key] for key in ("discount", "horizon", "plugins") if key in study}
        bare = {key: value for key, value in study.items() if key not in settings}
        place, keys = (), study if "environment" in study else settings | {"environment": bare}
    else:
        mdps = [key for key, each in experiments.items() if {"discount", "horizon", "episodes"} & set(each or ())]
        if name is None and len(choices := mdps or list(experiments)) != 1:
            raise StudyError(f"say which experiment, with --experiment. {suggest('', choices)}")
        if (name := name or choices[0]) not in experiments:
            raise StudyError(f"there is no experiment '{name}'. {suggest(name, experiments)}")
        place, keys = ("experiments", name), experiments[name]
    if not (isinstance(keys, dict) and isinstance(keys.get("environment"), dict)):
        raise StudyError("'environment' is required, as a mapping", *place)
    return place, keys


def _setting(argument: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = argument.partition("=")
    if not equals or key.startswith("-"):
        raise StudyError(f"'{argument}' is neither an option nor a KEY=VALUE of the environment")
    if key in ("discount", "horizon"):
        raise StudyError(f"write --{key} {value}")
    if key in ("steps", "episodes"):
        raise StudyError(f"{key} does not apply, as nothing is simulated")
    try:
        if key.partition(".")[0] == "options":  # only Gymnasium's settings have no declared types
            return key, yaml.safe_load(value)
        return key, yaml.load(value, yaml.BaseLoader) if value.startswith(("[", "{")) else value
    except yaml.YAMLError:
        raise StudyError(f"the value of {key} is not valid YAML") from None
