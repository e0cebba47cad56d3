"""Fingerprints of settings and of code, from which run files and compiled code take their names."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def syntax_digest(path: Path) -> str:
    """A fingerprint of a Python file that ignores its comments and layout."""
    return digest(ast.dump(ast.parse(path.read_bytes(), path)))


def _file_of(module: str) -> Path:
    return PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    tree = ast.parse(_file_of(module).read_bytes())
    imported = [
        name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(PACKAGE.name)
        for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        if _file_of(name).exists()
    ]
    return digest(ast.dump(tree)), imported


def own_digest(module: str) -> str:
    """A fingerprint of one of the package's modules alone."""
    return _read_module(module)[0]


@cache
def module_digest(module: str) -> str:
    """A fingerprint of one of the package's modules, and of all those that it imports."""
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
    files = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".jinja"))
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])
