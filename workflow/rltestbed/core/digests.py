"""Fingerprints of settings and of the package's files, from which compiled code and receipts take their names."""

import ast
import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from rltestbed.core.files import PACKAGE
from rltestbed.core.syntax import Syntax


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def cache_folder() -> Path:
    """Where what is named by a fingerprint is kept, for all of the user's studies."""
    return Path(os.environ.get("RLTESTBED_CACHE") or user_cache_path("rltestbed"))


def file_digest(path: Path) -> str:
    with path.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()[:16]


def syntax_digest(path: Path) -> str:
    """A fingerprint of a Python file that ignores its comments, docstrings and layout."""
    return digest(Syntax(ast.parse(path.read_bytes(), path).body).text)


@cache
def source_of(module: str) -> Path | None:
    """The file of one of the package's modules."""
    path = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    return path if module.startswith(f"{PACKAGE.name}.") and path.is_file() else None


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    text = (source_of(module) or PACKAGE / "__init__.py").read_text(encoding="utf-8")
    imports = re.findall(r"^ *from (rltestbed\S+) import (\([^)]*|.*)", text, re.MULTILINE)
    names = [name for base, own in imports for name in (base, *(f"{base}.{each}" for each in re.findall(r"\w+", own)))]
    return digest(text), [name for name in names if source_of(name)]


@cache
def module_digest(module: str) -> str:
    """A fingerprint of every byte of one of the package's modules, and of all those that it imports."""
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imported = _read_module(name)
            waiting += imported
    return digest(found)


@cache
def package_digest() -> str:
    """A fingerprint of every source file and template in the package."""
    files = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".jinja", ".css"))
    return digest([file_digest(path) for path in files])
