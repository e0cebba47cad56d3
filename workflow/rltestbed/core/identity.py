"""Says whether an output is still what its code would give. docs/fingerprints.md explains the method."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rltestbed.core.digests import cache_folder, digest, package_digest
from rltestbed.core.files import PACKAGE, write_text
from rltestbed.core.imports import Importer
from rltestbed.core.plugins import Plugin, adopt, plugin_of
from rltestbed.core.reach import reached
from rltestbed.core.reads import PATHS, current

# These open files only through Python, which reports it. With any other library, C code may open them.
REPORTING = {"numpy", "scipy", "matplotlib", "seaborn", "gymnasium", "gym", "numba", "pydantic", "tqdm", "yaml"}
# These reach a file without opening it through Python.
UNREPORTED = {"exists", "is_file", "isfile", "stat", "getsize", "dbm", "shelve"}


def identity_of(entry: str, *parts: object, without: Iterable[str] = ()) -> str:
    """A fingerprint of the code that can change what `entry`, as "module:function", computes from these objects.

    It covers the objects' classes and those of their fields, but not their settings. `without` lists modules that
    `entry` imports, but does not run for them.
    """
    module, _, function = entry.partition(":")
    roots, words, users = {(module, function)}, set[str](), []
    for code in dict.fromkeys(_code_in(parts)):
        if plugin := _plugin(code):
            users.append((plugin.code, getattr(code, "__qualname__", "")))
            roots |= plugin.values.built_in
            words |= plugin.values.words
        else:
            roots.add((code.__module__, code.__qualname__))
    return digest(_built_in(frozenset(roots), frozenset(words), frozenset(without)), users)


@lru_cache(maxsize=1000)
def _built_in(roots: frozenset[tuple[str, str]], words: frozenset[str], without: frozenset[str]) -> str:
    """The search takes a fifth of a second, so its answer is kept beside the compiled code."""
    key = digest(package_digest(), sys.version, sorted(roots), sorted(words), sorted(without))
    path = cache_folder() / f"{key}.reach"
    with suppress(OSError, ValueError):
        found, checksum = path.read_text(encoding="utf-8").split()
        if checksum == digest(key, found):
            return found
    found = digest(sorted({unit.digest for unit in reached(roots, words, without)}))
    with suppress(OSError):
        write_text(path, f"{found} {digest(key, found)}")
    return found


def _code_in(parts: Iterable[Any]) -> Iterator[Any]:
    """The classes of settings and of their fields, and any function that they hold."""
    for part in parts:
        if isinstance(part, type | Plugin) or plugin_of(part):
            yield part
        elif isinstance(part, BaseModel) or is_dataclass(part):
            yield type(part)
            names = type(part).model_fields if isinstance(part, BaseModel) else [each.name for each in fields(part)]
            private = getattr(part, "__pydantic_private__", None) or {}
            yield from _code_in([*(getattr(part, name) for name in names), *filter(plugin_of, private.values())])
        elif isinstance(part, list) and part and isinstance(part[0], BaseModel):
            yield from _code_in(part[:1])
        elif callable(part):
            yield part


def _plugin(code: Any) -> Plugin | None:
    if isinstance(code, Plugin):
        return code
    if not plugin_of(code) and not getattr(code, "__module__", "").startswith(f"{PACKAGE.name}."):
        adopt(code)
    return plugin_of(code)


def _importers(parts: Iterable[object]) -> list[tuple[Plugin, Importer]]:
    plugins = dict.fromkeys(map(_plugin, _code_in(parts)))
    return [(each, each.importer) for each in plugins if each and each.importer and not _is_ours(each)]


def _is_ours(plugin: Plugin) -> bool:
    return Path(plugin.file).is_relative_to(PACKAGE)


def save_reads(record: Path, *parts: object) -> None:
    """After a job, write down all that the users' code among `parts` has read. Without any, nothing is written."""
    entries = []
    for plugin, importer in _importers(parts):
        importer.follow_imports()
        reads, sources = importer.reads, importer.sources
        libraries = {name for kind, name in reads.found if kind == "library"}
        if libraries - REPORTING or any(UNREPORTED & (each.attributes | each.names) for each in sources.values()):
            strings = {*plugin.values.strings, *_strings_in(parts), *(s for c in sources.values() for s in c.strings)}
            strings |= {os.environ.get(name, "") for kind, name in reads.found if kind == "variable"}
            reads.add_named(strings, {file.parent for file in sources})
        found = [[kind, name, value] for (kind, name), value in reads.found.items()]
        entries.append({"folders": _folders(importer), "reads": found})
        with importer.active():  # on leaving, this takes its helpers out of sys.modules, before the next job
            pass
    if entries:
        write_text(record, json.dumps(entries))


def _strings_in(parts: Iterable[Any]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str | Path):
            yield str(part)
        elif isinstance(part, BaseModel | dict | list | tuple):
            yield from _strings_in(dict(part).values() if isinstance(part, BaseModel | dict) else part[:1000])


def _folders(importer: Importer) -> list[str]:
    return [str(Path.cwd()), str(importer.folder)]


def reads_changed(record: Path, *parts: object) -> bool:
    """Whether anything in the record has changed. So it has if `parts` hold users' code, and there is no record."""
    if not (importers := _importers(parts)):
        return False
    try:
        return any(
            current(kind, place) != value
            for entry, (_, importer) in zip(json.loads(record.read_bytes()), importers, strict=True)
            for kind, name, value in entry["reads"]
            for place in (_places(name, entry["folders"], _folders(importer)) if kind in PATHS else [name])
        )
    except (OSError, ValueError):
        return True


def _places(path: str, before: list[str], now: list[str]) -> set[str]:
    """In a copied folder, the code may read the copy of a file or, if it spells out the path, the original."""
    if before == now:
        return {path}
    moves = [(old, new) for old, new in zip(before, now, strict=True) if Path(old).anchor == Path(path).anchor]
    moved = {os.path.normpath(Path(new, os.path.relpath(path, old))): old for old, new in moves}
    inside = {place for place, old in moved.items() if Path(path).is_relative_to(old)}
    return inside | set(filter(os.path.exists, [path, *moved])) or {path}
