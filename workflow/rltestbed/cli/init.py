"""`rltestbed init` and `rltestbed schema`."""

import json
from pathlib import Path
from typing import Any

from rltestbed.core.errors import StudyError
from rltestbed.pipeline.paths import PACKAGE, PROJECT

CONFIG = Path("config.yaml")
SCHEMA = Path("config.schema.json")
DEFAULT_STUDY = PROJECT / ("config.yaml" if (PROJECT / "config.yaml").exists() else "default-study.yaml")


def add_commands(commands: Any) -> None:
    starting = commands.add_parser("init", help="write a small config.yaml to start from")
    starting.add_argument("--default-study", action="store_true", help="write the full default study instead")
    starting.set_defaults(handle=lambda options: init(options.default_study))
    schema = commands.add_parser("schema", help="print the config's JSON Schema")
    schema.set_defaults(handle=lambda options: print(schema_text(), end=""))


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
