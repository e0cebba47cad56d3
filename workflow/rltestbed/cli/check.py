"""`rltestbed check`."""

import ast
import os
import sys
import traceback
from typing import Any

from rltestbed.core.errors import StudyError

EXIT_CODES = {"passes": 0, "fails": 1, "untested": 2}


def add_commands(commands: Any) -> None:
    checking = commands.add_parser(
        "check",
        help="find the faults in your own SARSA, Q-learning or Expected SARSA",
        usage="rltestbed check FILE[:FUNCTION] --learner LEARNER [KEY=VALUE ...] [the script's options]",
        epilog="KEY=VALUE are the function's arguments. It exits with 0 (passes), 1 (fails) or 2 (untested).",
        allow_abbrev=False,
    )
    checking.add_argument("code", metavar="FILE[:FUNCTION]", help="a script that calls gymnasium.make, or a function")
    checking.add_argument(
        "--learner", required=True, help="what it is meant to be: sarsa, q_learning or expected_sarsa"
    )
    checking.add_argument("--environment", metavar="ID", help="the Gymnasium environment that a function expects")
    checking.set_defaults(rest=[], handle=lambda o: sys.exit(check_file(o.code, o.learner, o.environment, o.rest)))


def check_file(code: str, learner: str, environment: str | None, rest: list[str]) -> int:
    """The exit code. Only a verdict of `fails` gives 1, so that a script can rely on it."""
    os.environ["MPLBACKEND"] = "agg"  # no windows
    pairs = [each.partition("=") for each in rest if each.partition("=")[0].isidentifier() and "=" in each]
    options = [each for each in rest if each.partition("=") not in pairs and each != "--"]
    try:
        from rltestbed.checking.check import check

        arguments = {key: _value(text) for key, _, text in pairs}
        result = check(code, learner, arguments=arguments, options=options, environment=environment)
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(result)
        return EXIT_CODES[result.verdict]
    except (StudyError, OSError) as error:
        print(f"untested: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return EXIT_CODES["untested"]


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
